package item

import (
	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

type host struct {
	defaults
	Record
	target schemas.Target
}

// Host returns the items of a host target.
func Host(target schemas.Target) Target {
	facts := target.Host
	var canaries, child []Record
	for _, c := range facts.Canaries {
		canaries = append(canaries, minted(c))
	}
	for _, v := range facts.Child {
		child = append(child, Record{"name": v.Name, "minted": v.Minted})
	}
	return &host{target: target, Record: Record{
		"name": target.Name, "command": facts.Command, "version": facts.Version, "fix": facts.Fix, "reported": facts.Reported,
		"reason": facts.Reason, "declaredNonce": facts.Declared.Nonce, "canaries": canaries, "child": child,
	}}
}

func minted(c schemas.Canary) Record {
	return Record{"name": c.Name, "nonce": c.Nonce, "requested": c.Requested}
}

func (h *host) Subject() string   { return h.target.Name }
func (h *host) Kind() *TargetKind { return Hosts }
func (h *host) Lists(*Kind) bool  { return true }
func (h *host) Err() error        { return nil }

// Source is the same for every side, since a host has one account only.
func (h *host) Source(Side) Source {
	facts := h.target.Host
	return Source{State: facts.State, Reason: facts.Reason, Evidence: facts.Evidence}
}

func (h *host) At(side Side, _ string) (string, schemas.Location) {
	if side == Live {
		return "", schemas.Location{Source: "the shim's environment"}
	}
	return "", schemas.Location{Source: "the shim's entry"}
}

func (h *host) Items(kind *Kind, _ Side) (items []Item) {
	if kind.Whole {
		return []Item{h}
	}
	for _, c := range h.target.Host.Canaries {
		fields := minted(c)
		fields["host"] = h
		items = append(items, canary{Record: fields, host: h, facts: c})
	}
	return items
}

type canary struct {
	defaults
	Record
	host  *host
	facts schemas.Canary
}

func (c canary) Subject() string { return c.facts.Name }

func (c canary) At(side Side, path string) (string, schemas.Location) {
	value, at := c.host.At(side, path)
	if side == Live {
		value = form.Encode(c.facts.Nonce)
	}
	return value, at
}

// Identity leaves out what is minted anew for each run.
func (c canary) Identity(_ Side, subject, _, _ string) []string {
	if c.facts.RandomName {
		return nil
	}
	return []string{subject}
}
