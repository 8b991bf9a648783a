package alerts

import "strings"

// A post is the body that a URL gets. Slack reads Text, Teams the card in Attachments, and a program Alert.
type post struct {
	Text        string       `json:"text"`
	Type        string       `json:"type"`
	Attachments []attachment `json:"attachments"`
	Alert       News         `json:"alert"`
}

type attachment struct {
	ContentType string `json:"contentType"`
	Content     card   `json:"content"`
}

// A card is an Adaptive Card.
type card struct {
	Type    string       `json:"type"`
	Version string       `json:"version"`
	Body    []richText   `json:"body"`
	Actions []cardAction `json:"actions"`
}

// A richText is used because, unlike a TextBlock, it takes no part of a cause for Markdown.
type richText struct {
	Type    string    `json:"type"`
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Weight string `json:"weight,omitempty"`
}

type cardAction struct {
	Type  string `json:"type"`
	Title string `json:"title"`
	URL   string `json:"url"`
}

func postOf(n News) post {
	lines := append([]string{n.headline()}, n.details()...)
	c := card{Type: "AdaptiveCard", Version: "1.2", Actions: []cardAction{{"Action.OpenUrl", "Open in BOSE", n.Link}}}
	for _, line := range lines {
		c.Body = append(c.Body, richText{"RichTextBlock", []textRun{{Type: "TextRun", Text: line}}})
	}
	c.Body[0].Inlines[0].Weight = "bolder"
	// To Slack, these three begin links and mentions such as <!channel>.
	text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(strings.Join(append(lines, n.Link), "\n"))
	return post{text, "message", []attachment{{"application/vnd.microsoft.card.adaptive", c}}, n}
}
