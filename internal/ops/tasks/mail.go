package tasks

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
	taskstore "github.com/bose-workflow/bose/internal/store/tasks"
)

// A mail that fails is tried again for about three days.
const (
	mailRetries    = 85
	mailBackoff    = 5 * time.Second
	mailMaxBackoff = time.Hour
)

// mailWords are a mail's sentences in one language. Each has one %s.
type mailWords struct{ subject, reminder, own, group, deputy, until, link string }

var mailLanguages = map[string]mailWords{
	"en": {
		subject: "Task: %s", reminder: "Reminder: %s",
		own: "This task waits for your answer:\n\n%s", group: "It is for the group %s.", deputy: "You get it as the deputy of %s.",
		until: "Answer it before %s.", link: "Open it here:\n%s",
	},
	"ja": {
		subject: "【タスク】%s", reminder: "【リマインド】%s",
		own: "次のタスクが回答を待っています。\n\n%s", group: "グループ %s 宛てのタスクです。", deputy: "%s さんの代理としてお送りしています。",
		until: "期限: %s", link: "こちらから回答してください。\n%s",
	},
}

// An addressee gets a task's mail.
type addressee struct {
	people.Contact
	name      string
	principal string // whose deputy they are, if that is why
}

// A postOffice addresses the mails of tasks, with the people that there are at one moment.
type postOffice struct {
	*ops.View
	directory  people.Directory
	recipients map[string][]people.Recipient // by script
}

// QueueMails puts the mails that open tasks owe into the outbox. Where no way to send mail is set, it does nothing.
func QueueMails(ctx context.Context, o *ops.Ops) error {
	if !o.Settings.Mail.Enabled() {
		return nil
	}
	return o.Store.Each(ctx, func(shard *store.Store) error {
		const batch = 100
		for {
			tellings, err := taskstore.Untold(ctx, shard, batch)
			if err != nil || len(tellings) == 0 {
				return err
			}
			office, err := openPostOffice(ctx, o)
			if err != nil {
				return err
			}
			for i, t := range tellings {
				for _, to := range office.addressees(t.View) {
					tellings[i].Mails = append(tellings[i].Mails, office.write(t, to))
				}
			}
			err = taskstore.Tell(ctx, shard, tellings)
			if err != nil || len(tellings) < batch {
				return err
			}
		}
	})
}

func openPostOffice(ctx context.Context, o *ops.Ops) (postOffice, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return postOffice{}, err
	}
	directory, err := people.Load(ctx, o)
	return postOffice{v, directory, map[string][]people.Recipient{}}, err
}

// addressees gives those who may answer a task. A group's own address takes the place of its members'.
func (p postOffice) addressees(t taskstore.View) (all []addressee) {
	if t.State != model.TaskOpen || t.Audience == (model.Audience{}) {
		return nil
	}
	if list := p.directory.ContactOf(t.Group, t.Script); t.Assignee == "" && list.Mail != "" {
		return []addressee{{Contact: list, name: t.String()}}
	}
	if _, known := p.recipients[t.Script]; !known {
		p.recipients[t.Script] = p.directory.Recipients(t.Script)
	}
	for _, r := range p.recipients[t.Script] {
		name := r.Standing[0].Name
		if f := footingOf(t.Audience, t.NotBy, r.Standing); f.For != "" {
			all = append(all, addressee{r.Contact, name, f.signer(name, "").OnBehalfOf})
		}
	}
	return all
}

// write leaves out the task's details, which stay behind the sign-in.
func (p postOffice) write(t taskstore.Telling, to addressee) outbox.Notice {
	words, spoken := mailLanguages[to.Language]
	if !spoken {
		words = mailLanguages["en"]
	}
	title := strings.Join(strings.Fields(strings.ReplaceAll(t.Title, "\x00", " ")), " ")
	var paragraphs []string
	say := func(format, text string) {
		if text != "" {
			paragraphs = append(paragraphs, fmt.Sprintf(format, text))
		}
	}
	say(words.own, fmt.Sprintf("%.1000s", title))
	say(words.group, t.Group)
	say(words.deputy, to.principal)
	if until := p.Local(t.Until); !until.IsZero() {
		say(words.until, civil.Stamp(until)+until.Format(" MST"))
	}
	say(words.link, p.Settings.Serve.Link(fmt.Sprintf("/task?id=%s&serial=%d", url.QueryEscape(t.ID), t.Key)))
	subject, label := words.subject, "the mail"
	if t.Reminder {
		subject, label = words.reminder, "the reminder"
	}
	return outbox.Notice{Key: p.Settings.Mail.MessageID(ulid.Make().String()), Spec: model.CommandSpec{
		Label: fmt.Sprintf("%s of the task %q to %s", label, t.ID, to.name), Retries: mailRetries, Backoff: mailBackoff, MaxBackoff: mailMaxBackoff,
		Notice: &model.NoticeSpec{To: to.Mail, Subject: fmt.Sprintf(subject, fmt.Sprintf("%.200s", title)), Body: strings.Join(paragraphs, "\n\n") + "\n", Task: t.Wait},
	}}
}
