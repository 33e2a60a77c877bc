package loop

import (
	"cmp"
	"slices"

	"steersman/internal/fault"
)

// The events of the conversation that works on a loop. Each uses Turn.
const (
	Own        Kind = "loop.own"        // a conversation takes the loop up
	Leave      Kind = "loop.leave"      // its client has closed it
	Hold       Kind = "loop.hold"       // its stop was refused; Reason names the gap
	Unverified Kind = "loop.unverified" // its stop went through all the same; Reason, and Candidate
)

// HoldLimit is how many stops in a row are refused. Some clients would go on for ever.
const HoldLimit = 2

// Turn is a moment in an agent's conversation.
type Turn struct {
	Conversation string `json:"conversation"`
	// Delivery is the same for two calls about one moment, as when a client loads
	// the hook from two files. It is "" for a client that does not.
	Delivery string `json:"delivery,omitempty"`
}

// Owner is the conversation that answers for a loop. No other is ever held by it.
type Owner struct {
	Conversation string `json:"conversation,omitempty"`
	Left         bool   `json:"left,omitempty"`       // another may take over without submitting
	Holds        int    `json:"holds,omitempty"`      // refused stops since the last one that went through
	Delivery     string `json:"delivery,omitempty"`   // of the last refused stop
	Unverified   string `json:"unverified,omitempty"` // the work on which a stop last went through unverified
	Former       string `json:"former,omitempty"`     // the lead that handed off, and may no longer act
}

// Vacant reports whether a conversation may take the loop up just by working on it.
func (o Owner) Vacant() bool { return o.Conversation == "" || o.Left }

// Ousted reports whether a conversation has handed the loop off to another.
func (o Owner) Ousted(conversation string) bool {
	return o.Former != "" && o.Former == conversation && o.Conversation != conversation
}

// Stop rules on a turn that would end while the work, named by candidate, has a
// gap. It returns the events to record, and whether to refuse. Work that was let
// go unverified is not held again until it changes, so that people can talk.
func (l *Loop) Stop(turn Turn, candidate, gap string) (events []Event, refuse bool) {
	switch o := l.Owner; {
	case gap == "" || !l.Open() || o.Conversation != turn.Conversation || o.Unverified == candidate:
		return nil, false
	case o.Holds > 0 && turn.Delivery != "" && turn.Delivery == o.Delivery:
		return nil, true
	case o.Holds < HoldLimit:
		return []Event{{Kind: Hold, Turn: &turn, Reason: gap}}, true
	}
	return []Event{{Kind: Unverified, Turn: &turn, Reason: gap, Candidate: candidate}}, false
}

func (l *Loop) allowsTurn(e Event) error {
	if !slices.Contains([]Kind{Own, Leave, Hold, Unverified}, e.Kind) {
		return fault.Refuse("%s is no event of a conversation", e.Kind)
	}
	if e.Kind != Own && e.Turn.Conversation != l.Owner.Conversation {
		return fault.Refuse("another conversation has taken the loop up")
	}
	return nil
}

// applyTurn keeps the owner's counts, for any event.
func (o *Owner) applyTurn(e Event) {
	turn := cmp.Or(e.Turn, &Turn{})
	switch e.Kind {
	case Own:
		*o = Owner{Conversation: turn.Conversation, Former: o.Former}
	case Succeed:
		*o = Owner{Former: o.Conversation}
	case Leave:
		o.Left = true
	case Hold:
		o.Holds, o.Delivery, o.Left = o.Holds+1, turn.Delivery, false
	case Unverified:
		o.Holds, o.Unverified = 0, e.Candidate
	case Attempt, Pause, Propose, Submit:
		o.Holds, o.Unverified = 0, ""
	}
}
