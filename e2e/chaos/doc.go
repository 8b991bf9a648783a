// Package chaos runs a mixed workload on real dispatchers, while it kills and
// freezes them, kills their database and cuts its connections. Package check then
// judges what is left.
//
// A seed fixes the workload and the order, victims and lengths of the faults. The
// operating system still decides how they interleave, so a seed makes a failure
// likely to come back, not certain. "make chaos" is the long run.
package chaos
