package model

// AlertsKey stands for a process in the outbox, for the notices of alerts, which belong to none.
const AlertsKey ProcessKey = -1

// A NoticeSpec is what BOSE itself has to tell: a mail if it has To, and otherwise a POST.
// The command's idempotency key is its Message-ID, or its webhook-id.
type NoticeSpec struct {
	To      string `json:"to,omitempty"`
	Subject string `json:"subject,omitempty"`
	Body    string `json:"body"`

	URL        string `json:"url,omitempty"`
	URLSecret  string `json:"url_secret,omitempty"`  // the name of the secret that holds the URL
	SigningKey string `json:"signing_key,omitempty"` // the name of a secret

	// Task is the wait of the task that a mail is about. The mail is dropped once that has closed.
	Task WaitID `json:"task,omitempty"`
}
