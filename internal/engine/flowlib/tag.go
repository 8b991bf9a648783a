package flowlib

import (
	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/terms"
	"github.com/bose-workflow/bose/lang"
)

var tagFamily = family{
	functions: []function{
		{"flow_tag(name, value)", "Gives this process a tag by which people find it. An empty value removes the tag.", flowTag, needsNoSubprocess},
	},
}

func flowTag(c call) (lang.Value, error) {
	tag := model.Tag{Name: c.text("tag's name", c.Arg(0)), Value: c.text("tag's value", c.Arg(1))}
	c.fail(terms.CheckTag(tag))
	if c.err != nil {
		return undef, c.err
	}
	c.p.Out.Size += draft.RecordSize + len(tag.Name) + len(tag.Value)
	c.p.Out.Tags = append(c.p.Out.Tags, tag)
	return undef, nil
}
