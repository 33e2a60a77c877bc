package govern

import "steersman/internal/verdict"

// Subject is what a verdict on the request says, apart from the policy.
func (q *Request) Subject() verdict.Subject { return q.subject(q.valuesSHA()) }
