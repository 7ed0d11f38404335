package gate

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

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
		p.equal("notes: not started, held back by launch-changed: url modified since version 1; mcppol would contact "+p.address+"/other", strings.Split(fmt.Sprint(err), "; to review it, run `mcppol approve`")[0])
	})
}

func TestTheMachinesConfigReachesARunningGuard(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("mcppol.cue", `servers: a: command: "a", failOn: "critical"`)
	g, err := OpenGuard(t.Context(), Request{Configs: []string{"mcppol.cue"}, Trust: true, MachineConfig: "machine.cue"})
	if err != nil {
		t.Fatal(err)
	}
	write("machine.cue", `policies: ["hardening"], failOn: "low"`)
	time.Sleep(2 * lookInterval)
	run := g.Terms(t.Context()).run
	if len(run.policies.Sources) != 2 || run.config.Options.FailOn.Value != "low" {
		t.Error(run.policies.Sources, run.config.Options)
	}
}

func TestAGuardAdvisesApprovingOnlyWhereThatHelps(t *testing.T) {
	p := approvedProject(t, oneServer)
	p.write("mcppol.cue", oneServer+"\n"+`policies: ["restrict"], params: allowedPackages: ["npm:notes"]`)
	p.uncontacted(func() {
		_, _, err := p.guard()
		_, advice, _ := strings.Cut(fmt.Sprint(err), "/mcp; ")
		p.equal("use a server on the list, or have this one added", advice)
	})
}
