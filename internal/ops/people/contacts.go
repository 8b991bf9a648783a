package people

import "github.com/bose-workflow/bose/internal/model"

// A Recipient is somebody who can be sent a mail.
type Recipient struct {
	Contact
	Standing Standing
}

// Recipients lists, by name, those who have an address and may be given a task of a script.
func (d Directory) Recipients(script string) (recipients []Recipient) {
	for _, assignee := range d.Assignees(script) {
		if p := d.people[assignee.Name]; p.user.Mail != "" {
			recipients = append(recipients, Recipient{p.user.Contact, p.standing()})
		}
	}
	return recipients
}

// ContactOf gives a group's own address. It has none for a script that it may not see.
func (d Directory) ContactOf(group, script string) Contact {
	for _, g := range d.defined {
		if g.Name == group && model.Scope(g.Scripts).Allows(script) {
			return g.Contact
		}
	}
	return Contact{}
}
