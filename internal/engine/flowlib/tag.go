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

func flowTag(c call) (v lang.Value, err error) {
	var tag model.Tag
	tag.Name, err = text("tag's name", c.Arg(0))
	if err != nil {
		return undef, err
	}
	tag.Value, err = text("tag's value", c.Arg(1))
	if err != nil {
		return undef, err
	}
	if err := terms.CheckTag(tag); err != nil {
		return undef, err
	}
	c.p.Out.Size += draft.RecordSize + len(tag.Name) + len(tag.Value)
	c.p.Out.Tags = append(c.p.Out.Tags, tag)
	return undef, nil
}
