package outside

import (
	"cmp"

	"github.com/bose-workflow/bose/internal/mailer"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var mailModule = builtin.Module{
	Throws: "MailEx",
	Funcs: []builtin.Func{{
		Usage: "send_mail(to:, subject:, body:, cc:, from:)", Help: "Sends a mail of plain text.",
		Run: revealingOptions(sendMail), Effect: true,
	}},
}

func sendMail(c *builtin.Call) (value.Value, error) {
	message, err := mailMessage(c)
	if err != nil {
		return value.Undef, err
	}
	settings := c.Host().Mail
	message.From = cmp.Or(message.From, settings.From)
	if err := c.Alloc(3 * len(message.Body)); err != nil { // encoded, a byte may take three
		return value.Undef, err
	}
	return value.Undef, mailer.Transport(settings).Send(c.Context, message)
}

func mailMessage(c *builtin.Call) (m mailer.Message, err error) {
	var errs []error
	text := func(name string, v value.Value) string {
		s, err := builtin.ScalarText(name+":", v)
		errs = append(errs, err)
		return s
	}
	list := func(name string) (items []string) {
		if !builtin.IsContainer(c.Option(name)) {
			return []string{text(name, c.Option(name))}
		}
		for _, item := range c.Option(name).Table().All() {
			items = append(items, text(name, item))
		}
		return items
	}
	m = mailer.Message{
		From: text("from", c.Option("from")), To: list("to"), Cc: list("cc"),
		Subject: text("subject", c.Option("subject")), Body: text("body", c.Option("body")),
	}
	return m, cmp.Or(errs...)
}
