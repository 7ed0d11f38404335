// Package hosts reads the configs of the programs that start MCP servers, as those programs do.
//
// All that is known of one host is in its file in known/, which schema.cue
// describes. Start at [Parse]. Nothing here starts a server, and no variable
// in an entry is resolved until a collector asks for it.
package hosts

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
)

//go:embed known/*.cue
var known embed.FS

// host and its parts are the definitions of schema.cue, which says what each field means.
type host struct {
	Name      string
	Title     string
	Files     []fileKind
	Entry     spelling
	Variables map[string]meaning
	Settings  []string
	Beside    []besideFile
	Inputs    []string
	Unrelated []string
	Alike     struct{ Sections, Paths, Fields []string }
	Handshake *handshake
	Profile   *Profile
}

type fileKind struct {
	Project, User, Names []string
	Guest                bool
	Sections             []string
	Flat, Links, Shipped bool
	CommandLines         map[string]string
	Variables            map[string]meaning
}

type spelling struct {
	Command, Args, Argv, Env, EnvFile, Cwd, URL, Headers []string

	Off         map[string]bool
	RemoteTypes []string
	Prefers     string
	Tilde       bool
	Provided    []string
	RemoteOnly  []string

	PassedEnv, HeadersFromEnv, BearerFromEnv string

	Written map[string]any
}

type handshake struct {
	ClientInfo, Capabilities json.RawMessage
	Revision                 string
	Discovers                bool
	UserAgent                string
}

// everyHost returns the hosts in the order of their names. They are read when first needed.
var everyHost = sync.OnceValue(loadHosts)

func loadHosts() []*host {
	var hosts []*host
	for _, name := range namesWith("title") {
		h := &host{Name: name}
		data, err := literalJSON(source(name))
		if err == nil {
			err = jsonv2.Unmarshal(data, h, jsonv2.MatchCaseInsensitiveNames(true))
		}
		if err != nil {
			// The files are compiled in, and a test checks each.
			panic(fmt.Sprintf("known/%s.cue: %v", name, err))
		}
		hosts = append(hosts, h)
	}
	return hosts
}

// named returns a host, or nil.
func named(name string) *host {
	for _, h := range everyHost() {
		if h.Name == name {
			return h
		}
	}
	return nil
}

func source(name string) []byte {
	text, _ := known.ReadFile("known/" + name + ".cue") // The name comes from the folder's listing.
	return text
}

// namesWith returns the hosts whose file has a top-level field. Every start of
// mcppol lists hosts in its flags' help, so this looks at the text and parses nothing.
func namesWith(field string) []string {
	var names []string
	files, _ := known.ReadDir("known") // The folder is compiled in.
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".cue")
		text := source(name)
		if bytes.HasPrefix(text, []byte(field+":")) || bytes.Contains(text, []byte("\n"+field+":")) {
			names = append(names, name)
		}
	}
	return names
}

// Profile says how to make a host launch a stdio server. It is schemas/profile.cue's #Profile.
type Profile struct {
	Command, VersionArgs, Requests []string
	Files                          map[string]any
	Env                            map[string]string
	Stdin, Fix                     string
}

// ProfileNames returns the hosts that have a profile.
func ProfileNames() []string { return namesWith("profile") }

// ProfileOf returns a host's profile, if it has one. Its maps and lists are shared.
func ProfileOf(name string) (Profile, bool) {
	h := named(name)
	if h == nil || h.Profile == nil {
		return Profile{}, false
	}
	return *h.Profile, true
}
