package gate

import (
	"fmt"
	"testing"

	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/schemas"
)

func (p *project) guard() (*Guard, *collectors.Connection, error) {
	request := trusted()
	request.Logger = hclog.NewNullLogger()
	guard, err := OpenGuard(p.Context(), request)
	p.must(err)
	connection, _, err := guard.Connect(p.Context(), mcp.Options{Receive: func(mcp.Message) {}, FirstID: 1}, false)
	if err == nil {
		p.Cleanup(connection.Close)
	}
	return guard, connection, err
}

func TestAGuardRefusesWhatEvalWouldFail(t *testing.T) {
	p := approvedProject(t, oneServer)
	p.showExtraTo("*")
	var want, got []string
	for _, finding := range p.eval(trusted()).Findings() {
		want = append(want, finding.ID)
	}
	guard, connection, err := p.guard()
	p.must(err)
	session := connection.Open(t.Context(), mcp.Message{Text: `{"id": 0, "method": "initialize"}`, ID: "0", Method: "initialize"})
	_, err = session.Await()
	p.must(err)
	tools, err := session.List(t.Context(), schemas.Tools, "")
	p.must(err)
	ruling := guard.Screen(t.Context(), guard.Terms(t.Context()), session, []*mcp.List{tools})
	for _, refusal := range ruling.Refusals {
		got = append(got, refusal.Finding)
	}
	p.equal(1, len(want))
	p.equal(want, got)
}

func TestAGuardDoesNotContactAnEditedEntry(t *testing.T) {
	p := approvedProject(t, oneServer)
	p.write("mcppol.cue", `servers: notes: url: "URL/other"`)
	p.uncontacted(func() {
		_, _, err := p.guard()
		p.equal("notes: not started, held back by launch-changed: url modified since version 1; mcppol would contact "+p.address+"/other", fmt.Sprint(err))
	})
}
