package model

// WaitingForStatements is what a process waits for while its turn has run, and the statements of its flow_transaction take long.
const WaitingForStatements = "for the statements of flow_transaction, which are slow or wait for a locked row"
