package hosts

import (
	"fmt"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors"
)

const (
	ownView   = "mcppol"
	everyView = "all"
)

// ViewNames returns every name that Views takes.
func ViewNames() []string {
	return append(namesWith("handshake"), ownView, everyView)
}

// Views returns the handshakes of the named hosts, each once.
func Views(names []string) ([]collectors.View, error) {
	if len(names) == 0 {
		return nil, nil
	}
	valid := ViewNames()
	var chosen []string
	for _, name := range names {
		switch {
		case name == everyView:
			chosen = append(chosen, valid[:len(valid)-1]...)
		case slices.Contains(valid, name):
			chosen = append(chosen, name)
		default:
			return nil, fmt.Errorf("there is no host %q to list as: use one of %s", name, strings.Join(valid, ", "))
		}
	}
	var views []collectors.View
	for _, name := range chosen {
		switch {
		case HasView(views, name):
		case name == ownView:
			views = append(views, collectors.View{Name: ownView})
		default:
			views = append(views, named(name).view())
		}
	}
	return views, nil
}

// Relist returns the views of a server that has current ones from its file, once wanted ones are asked for.
// Another handshake does not change what is started: where hosts read the entry differently, each reading stays.
func Relist(current, wanted []collectors.View) []collectors.View {
	if len(wanted) == 0 {
		return current
	}
	if len(current) == 0 {
		return slices.Clone(wanted)
	}
	var views []collectors.View
	if slices.ContainsFunc(current, func(v collectors.View) bool { return v.Launch != current[0].Launch }) {
		views = slices.Clone(current)
	}
	for _, view := range wanted {
		if !HasView(views, view.Name) {
			view.Launch = current[0].Launch
			views = append(views, view)
		}
	}
	return views
}

// HasView reports whether one of the views has a name.
func HasView(views []collectors.View, name string) bool {
	return slices.ContainsFunc(views, func(v collectors.View) bool { return v.Name == name })
}

// view returns the host's handshake, or mcppol's if that is not known.
func (h *host) view() collectors.View {
	if h.Handshake == nil {
		return collectors.View{Name: ownView}
	}
	return collectors.View{
		Name:         h.Name,
		ClientInfo:   h.Handshake.ClientInfo,
		Capabilities: h.Handshake.Capabilities,
		Revision:     h.Handshake.Revision,
		Discovers:    h.Handshake.Discovers,
		UserAgent:    h.Handshake.UserAgent,
	}
}
