package web

import (
	"errors"
	"net/http"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

// A scriptSummary is a script's newest version, with the older ones that still have processes.
type scriptSummary struct {
	Newest ops.Version
	InUse  []ops.Version
	Live   int
}

func scriptsPage(v *visit) error {
	versions, err := v.ops.Scripts(v.r.Context())
	if err != nil {
		return err
	}
	var scripts []scriptSummary
	for _, version := range slices.Backward(versions) {
		if len(scripts) == 0 || scripts[len(scripts)-1].Newest.Script != version.Script {
			scripts = append(scripts, scriptSummary{Newest: version})
		}
		s := &scripts[len(scripts)-1]
		if s.Live += version.Live; version.Live > 0 && version != s.Newest {
			s.InUse = append(s.InUse, version)
		}
	}
	slices.Reverse(scripts)
	return v.show(page{template: "scripts", Title: v.say("Scripts"), Section: "/scripts", Body: scripts})
}

type scriptView struct {
	ops.Source
	Versions []ops.Version // newest first
	Listings []listing
}

func scriptPage(v *visit) error { return v.showScript(0, form{}) }

func (v *visit) showScript(status int, f form) error {
	version, err := v.number("version")
	if err != nil {
		return err
	}
	var body scriptView
	if body.Source, err = v.ops.Source(v.r.Context(), v.query("name"), version); err != nil {
		return err
	}
	if body.Versions, err = v.ops.Scripts(v.r.Context()); err != nil {
		return err
	}
	body.Versions = slices.DeleteFunc(body.Versions, func(s ops.Version) bool { return s.Script != body.Script })
	slices.Reverse(body.Versions)
	for i, file := range body.Files {
		body.Listings = append(body.Listings, list(i, file, nil, 0))
	}
	return v.show(page{template: "script", status: status, Title: body.Script, Section: "/scripts", Form: f, Body: body})
}

func start(v *visit) error {
	version, err := v.number("version")
	if err != nil {
		return err
	}
	queued, err := v.startProcess(version)
	if p := v.refusal(err); p != nil {
		return v.showScript(p.Status, v.refusedForm(err, p))
	}
	if err != nil {
		return err
	}
	return v.done(unlessRepeat(queued, "started"), queued.ID, processLink(queued.ID))
}

func (v *visit) startProcess(version int) (ops.Queued, error) {
	id := v.typed("id")
	if err := model.CheckID("process id", id); id != "" && err != nil {
		return ops.Queued{}, fieldFault{"id", &problem{http.StatusBadRequest, err.Error()}}
	}
	trigger, err := v.trigger()
	if err != nil {
		return ops.Queued{}, err
	}
	queued, err := v.ops.Start(v.r.Context(), v.query("name"), version, id, trigger)
	if errors.Is(err, ops.Conflict) {
		err = fieldFault{"id", err}
	}
	return queued, err
}
