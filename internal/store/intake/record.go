package intake

import (
	"encoding/json"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
)

// record puts a trigger that was queued into the audit log.
func (p *Placement) record(t *store.Tx) {
	type stood struct {
		Serial  model.ProcessKey `json:"serial"`
		Version int64            `json:"version"`
		Status  model.Status     `json:"status"`
	}
	type sent struct {
		Subprocess string          `json:"subprocess,omitempty"`
		Name       string          `json:"name,omitempty"`
		Version    int             `json:"version,omitempty"`
		Code       string          `json:"code,omitempty"`
		Data       json.RawMessage `json:"data,omitempty"`
		At         time.Time       `json:"at,omitzero"`
	}
	trigger := sent{Subprocess: p.Subprocess, Version: p.Version, Code: p.Code, Data: json.RawMessage(p.Data)}
	if p.Kind == model.KindMessage {
		trigger.Name = p.Name
	}
	if p.At != "" {
		trigger.At = p.Due.UTC()
	}
	audit.RecordAtHome(t, audit.Act{
		Action: "process." + string(p.Kind), Who: model.Signer{By: p.AuditedAs}, Script: p.Receipt.Script, Subject: p.Process,
		Saw: stood{p.Receipt.Key, p.process.Version, p.process.Status}, Sent: trigger,
	})
}
