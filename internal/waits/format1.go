package waits

import (
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// Format 1 stored English words, which never change, so nothing is ever added here. What is not
// recognised, such as a line that was cut short, becomes the Subject of a wait that has no kind.

func waitingOfFormat1(line string) (waiting model.Waiting) {
	if line == "" {
		return waiting
	}
	if rest, more := cutCount(line, "; "); rest != "" {
		line, waiting.More = rest, more
	}
	for part := range strings.SplitSeq(line, "; ") {
		w := model.Wait{Subject: part}
		for _, lead := range []string{": until ", ": for "} {
			if i := strings.Index(part, lead); i > 0 && w.Subprocess == "" {
				w = waitOfFormat1(part[i+len(": "):])
				w.Subprocess = part[:i]
			}
		}
		waiting.Waits = append(waiting.Waits, w)
	}
	return waiting
}

var (
	wholeWords = map[string]model.WaitKind{
		"for a continue": model.WaitSleep, "for the commit": model.WaitCommit, "for its time": model.WaitSelect,
		"for subprocesses that have ended": model.WaitJoin,
	}
	beforeSubject = map[string]model.WaitKind{
		"for the answer of ": model.WaitCallback, "for the lock ": model.WaitLock, "for the process ": model.WaitProcess, "for the task ": model.WaitTask,
	}
)

func waitOfFormat1(text string) model.Wait {
	if rest, found := strings.CutPrefix(text, "until "); found {
		until, lock, hasLock := strings.Cut(rest, ", then for the lock ")
		if isTime(until) && hasLock == (lock != "") {
			return model.Wait{Kind: model.WaitTimer, UntilText: until, Subject: lock}
		}
	}
	const until = " until "
	i := strings.LastIndex(text, until)
	if i < 0 || !isTime(text[i+len(until):]) {
		return subjectOfFormat1(text)
	}
	w := subjectOfFormat1(text[:i])
	w.UntilText = text[i+len(until):]
	return w
}

func subjectOfFormat1(text string) model.Wait {
	if kind := wholeWords[text]; kind != 0 {
		return model.Wait{Kind: kind}
	}
	for words, kind := range beforeSubject {
		if subject, found := strings.CutPrefix(text, words); found {
			return model.Wait{Kind: kind, Subject: subject}
		}
	}
	if strings.HasSuffix(text, " ") {
		return model.Wait{Subject: text} // a name is missing
	}
	if rest, found := strings.CutPrefix(text, "for the message "); found {
		if messages, ends, _ := strings.Cut(rest, " or the end of "); messages != "" {
			return model.Wait{Kind: model.WaitSelect, Messages: namesOf(messages), Ends: namesOf(ends)}
		}
	}
	if ends, found := strings.CutPrefix(text, "for the end of "); found {
		return model.Wait{Kind: model.WaitSelect, Ends: namesOf(ends)}
	}
	if ends, found := strings.CutPrefix(text, "for "); found {
		return model.Wait{Kind: model.WaitJoin, Ends: namesOf(ends)} // a program and an HTTP call had the same words
	}
	return model.Wait{Subject: text}
}

func namesOf(text string) model.Names {
	first, more := cutCount(text, " and ")
	return model.Names{First: strings.Split(first, ", "), More: more}
}

// cutCount takes a last "N more" from a text, with the separator before it.
func cutCount(text, separator string) (rest string, count int) {
	i := strings.LastIndex(text, separator)
	if i < 0 {
		return text, 0
	}
	last := text[i+len(separator):]
	count, _ = strconv.Atoi(strings.TrimSuffix(last, " more"))
	if count < 1 || last != strconv.Itoa(count)+" more" {
		return text, 0
	}
	return text[:i], count
}

func isTime(text string) bool {
	_, err := time.Parse("2006/01/02 15:04:05", text)
	return err == nil
}
