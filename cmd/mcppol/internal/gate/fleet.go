package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// member is one target, not yet collected. It has one of server, host and saved.
type member struct {
	name string
	// config is the file that lists it, or "".
	config string
	// chosen is false for one that --name or --shard leaves out.
	chosen bool

	server *collectors.Server
	host   *collectors.Host
	saved  *schemas.Target
}

func (m *member) isHost() bool { return m.host != nil || m.saved != nil && m.saved.Host != nil }

func (m *member) isDisabled() bool {
	return m.server != nil && m.server.Disabled || m.saved != nil && m.saved.Disabled
}

// isServer reports whether it is a server that its hosts would start.
func (m *member) isServer() bool { return !m.isHost() && !m.isDisabled() }

// fleet is every target that a request could look at, and which of them this run does.
type fleet struct {
	members []*member
	// configs holds those that get verdicts of their own in this run. If listsConfigs, the run lists their servers
	// for that purpose even where it does not judge them.
	configs      map[string]bool
	listsConfigs bool
	// partial names the configs of which saved facts may lack some servers.
	partial []string
	shard   *engine.Shard
}

// enlist finds the run's targets, and chooses among them.
func (r *Run) enlist(ctx context.Context) error {
	f := &r.fleet
	for i, s := range r.config.Servers {
		f.members = append(f.members, &member{name: s.KeyIn(r.lock), config: s.Config, chosen: true, server: &r.config.Servers[i]})
	}
	for i, h := range r.config.Hosts {
		f.members = append(f.members, &member{name: h.Name, chosen: true, host: &r.config.Hosts[i]})
	}
	r.noteStaleApprovals()
	if files := r.config.Strangers; len(files) > 0 {
		r.note("no host that mcppol knows reads %s; if no other does, leave it out with `discover: ignore:`", strings.Join(files, ", "))
	}
	if names := r.config.OnThoughMarkedOff(); len(names) > 0 {
		r.note("judged though marked as disabled, since a host that reads the file may ignore the mark: %s; remove an entry to turn it off", strings.Join(names, ", "))
	}
	if r.request.Facts != "" {
		if err := r.enlistSaved(ctx); err != nil {
			return err
		}
	}
	source := cmp.Or(r.request.Facts, r.request.Entry, strings.Join(r.request.Configs, ", "), "--discover "+strings.Join(r.request.Discover, ", "))
	if len(f.members) == 0 && (!r.purpose.writesLock || len(r.stale()) == 0) {
		return fmt.Errorf("%s: has no servers and no hosts, so there is nothing to check", source)
	}
	f.configs, f.listsConfigs = map[string]bool{}, true
	for _, m := range f.members {
		if m.config != "" && m.isServer() && r.policies.Bundle.JudgesConfigs() {
			f.configs[m.config] = true
		}
	}
	if r.request.Direct == nil && r.request.Name != "" {
		if err := f.pick(r.request.Name); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
	}
	if err := f.takeShard(r.request.Shard); err != nil || f.shard == nil {
		return err
	}
	views := slices.Sorted(slices.Values(r.request.Servers.As))
	f.shard.Approvals = fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", r.lock.Digest(), views)))
	return nil
}

func (r *Run) hasConfigs() bool { return len(r.request.Configs)+len(r.request.Discover) > 0 }

// stale names the servers that the lock approves and the configs no longer have.
func (r *Run) stale() []string {
	if !r.hasConfigs() || r.config.Incomplete {
		return nil
	}
	has := map[string]bool{}
	for _, s := range r.config.Servers {
		has[s.Name] = true
	}
	isUndiscovered := r.config.LeftUndiscovered()
	approved := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.lock.Names(), r.vouched.Names()))))
	return slices.DeleteFunc(approved, func(name string) bool { return has[name] || isUndiscovered(name) })
}

func (r *Run) noteStaleApprovals() {
	if stale := r.stale(); len(stale) > 0 {
		r.note("%s has a stale approval of what the config no longer has: %s; `mcppol approve --prune` forgets it", r.lockPath, strings.Join(stale, ", "))
	}
}

// pick keeps the one entry, or the one config, that --name chooses.
func (f *fleet) pick(name string) error {
	var names []string
	var picked *member
	for _, m := range f.members {
		names = append(names, m.name)
		m.chosen = m.name == name
		if m.chosen {
			picked = m
		}
	}
	switch {
	case picked != nil:
		// Its config is judged as far as that can be done without starting the others.
		f.listsConfigs = false
		maps.DeleteFunc(f.configs, func(config string, _ bool) bool { return config != picked.config })
	case f.configs[name]:
		f.configs = map[string]bool{name: true}
	default:
		return fmt.Errorf("has no entry called %q; it has %.300s", name, strings.Join(names, ", "))
	}
	return nil
}

// takeShard keeps one part of what is chosen. A target's part depends on its name alone, so adding another moves none.
func (f *fleet) takeShard(written string) error {
	if written == "" {
		return nil
	}
	first, second, _ := strings.Cut(written, "/")
	index, _ := strconv.Atoi(first)
	count, _ := strconv.Atoi(second)
	if index < 1 || index > count {
		return fmt.Errorf("--shard %q: write I/N, with I from 1 to N", written)
	}
	isOurs := func(name string) bool {
		sum := sha256.Sum256([]byte(name))
		return int(binary.BigEndian.Uint32(sum[:])>>1)%count == index-1
	}
	f.shard = &engine.Shard{Index: index, Count: count, Configs: len(f.configs)}
	var names []string
	for _, m := range f.chosen() {
		names = append(names, m.name)
		if m.isHost() {
			f.shard.Hosts++
		} else if m.isServer() {
			f.shard.Servers++
		}
		m.chosen = isOurs(m.name)
	}
	maps.DeleteFunc(f.configs, func(config string, _ bool) bool { return !isOurs(config) })
	slices.Sort(names)
	f.shard.Fleet = fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%q", names)))
	return nil
}

func (f *fleet) chosen() []*member {
	return slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool { return !m.chosen })
}

// leftOut names the targets and configs that exist and are not judged in this run.
func (f *fleet) leftOut() (names []string) {
	for _, m := range f.members {
		if !m.chosen {
			names = append(names, m.name)
		}
		if m.config != "" && !f.configs[m.config] && f.shard != nil && f.shard.Configs > 0 {
			names = append(names, m.config)
		}
	}
	return names
}

// partialConfigs names those of which the chosen members are not all the servers.
func (f *fleet) partialConfigs() []string {
	partial := slices.Clone(f.partial)
	for _, m := range f.members {
		if !m.chosen && m.config != "" && m.isServer() {
			partial = append(partial, m.config)
		}
	}
	slices.Sort(partial)
	return slices.Compact(partial)
}

// Size returns how many targets get verdicts in this run.
func (r *Run) Size() int { return len(r.fleet.chosen()) + len(r.fleet.configs) }

// oneServer returns the server that a command for a single one is about.
func (r *Run) oneServer(command string) (*member, error) {
	chosen := r.fleet.chosen()
	if len(chosen) != 1 || !chosen[0].isServer() {
		return nil, fmt.Errorf("%s needs one server; pick it with --name", command)
	}
	return chosen[0], nil
}
