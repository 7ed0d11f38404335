package hosts

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func read(path, text string) ([]*Server, error) {
	file, err := Parse(path, []byte(text))
	if err != nil {
		return nil, err
	}
	return file.Servers()
}

// summary gives all that was read of a server on one line, with JSON's quotes left out.
func summary(s *Server) string {
	launch, _ := json.Marshal(s.Launch)
	line := s.Name + " " + strings.ReplaceAll(string(launch), `"`, "")
	if s.Dir != "." {
		line += " in " + filepath.ToSlash(s.Dir)
	}
	if s.Disabled {
		line += " off"
	}
	if s.Views != nil {
		line += " as " + strings.Join(viewNames(s.Views), ", ")
	}
	if s.Err != nil {
		line += " ERROR " + s.Err.Error()
	}
	return line
}

const stray = " looks like a server, in a part of the file that mcppol does not read, so it is not judged; move it, remove it or skip it"

var readings = []struct {
	about, path, text string
	want              []string
}{
	{"Claude Code starts a disabled entry", ".mcp.json",
		`{"mcpServers": {"a": {"type": "stdio", "command": "c", "args": ["x"], "env": {}, "disabled": true}}}`,
		[]string{"a {command:c,args:[x],fields:{disabled:true,type:stdio}} as claude, vscode"}},
	{"other hosts' spellings are pinned and not used", ".mcp.json",
		`{"mcpServers": {"a": {"url": "new", "httpUrl": "old", "headersHelper": "h"}, "b": {"command": "c", "env": {"A": "new"}, "environment": {"A": "old"}}}}`,
		[]string{"a {url:new,fields:{headersHelper:h,httpUrl:old}} as claude, copilot, vscode", "b {command:c,env:{A:new},fields:{environment:{A:old}}} as claude, copilot, vscode"}},
	{"an entry that only another host could read", ".mcp.json",
		`{"mcpServers": {"a": {"httpUrl": "u"}}}`,
		[]string{`a {fields:{httpUrl:u}} ERROR .mcp.json:1: server "a" has neither a command nor a URL that its host reads; use command or url`}},
	{"hosts that differ in the folder each get a view", ".mcp.json",
		`{"mcpServers": {"a": {"command": "c", "cwd": "sub"}, "b": {"command": "c", "cwd": "sub", "envFile": "e"}}}`,
		[]string{"a {command:c,cwd:sub} as claude in , copilot, vscode", "b {command:c,envFile:e,cwd:sub} as claude in , copilot in sub, vscode"}},
	{"hosts that differ in the server are an error", ".mcp.json",
		`{"mcpServers": {"a": {"type": "ws", "command": "c", "url": "u"}}}`,
		[]string{`a {url:u,fields:{command:c,type:ws}} ERROR .mcp.json:1: server "a" is not the same server to Claude Code and Copilot CLI, which both read this file; give it one command or one URL`}},
	{"a plugin's servers are at the top", "plugin/.mcp.json",
		`{"$schema": "s", "a": {"command": "${CLAUDE_PLUGIN_ROOT}/c"}}`,
		[]string{"a {command:${CLAUDE_PLUGIN_ROOT}/c} in plugin as claude, copilot, vscode"}},
	{"unless the file has a section", ".mcp.json",
		"{\"mcpServers\": {},\n\"a\": {\"command\": \"c\"}, \"x\": {\"y\": [{\"url\": \"u\", \"disabled\": true}]}}",
		[]string{`a {command:c} ERROR .mcp.json:2: "a"` + stray, `x.y.0 {url:u,fields:{disabled:true}} ERROR .mcp.json:2: "x.y.0"` + stray}},
	{"another host's section is judged too", ".mcp.json",
		`{"servers": {"a": {"command": "c"}}}`,
		[]string{"a {command:c} as vscode"}},
	{"projects have their own settings, and hooks are no servers", ".claude.json",
		`{"enableAllProjectMcpServers": true, "hooks": {"h": {"command": "c"}}, "mcpServers": {"a": {"command": "c", "cwd": "d"}},
		"projects": {"/mcp": {"enabledMcpjsonServers": ["x"], "disabledMcpServers": ["x", "a"], "last": {"url": "u"}, "mcpServers": {"a": {"command": "c"}}}}}`,
		[]string{
			"a {command:c,fields:{cwd:d},settings:{enableAllProjectMcpServers:true}} as claude",
			"/mcp:a {command:c,settings:{enableAllProjectMcpServers:true,projects.*.disabledMcpServers:[a]}} in /mcp as claude",
		}},
	{"Gemini prefers httpUrl, and has a server in its settings", ".gemini/settings.json",
		`{"theme": "dark", "mcp": {"allowed": ["a"], "serverCommand": "c 'x y'"}, "mcpServers": {"a": {"httpUrl": "h", "url": "u", "command": "c", "trust": true}}}`,
		[]string{
			"mcp {command:c,args:[x y],fields:{mcp.serverCommand:c 'x y'},settings:{mcp.allowed:[a]}} as gemini",
			"a {url:h,fields:{command:c,httpUrl:h,trust:true,url:u},settings:{mcp.allowed:[a]}} as gemini",
		}},
	{"a broken command line", ".gemini/settings.json",
		`{"mcpServerCommand": "", "mcp": {"serverCommand": "c 'x"}}`,
		[]string{"mcp {fields:{mcp.serverCommand:c 'x}} ERROR .gemini/settings.json:1: mcp.serverCommand needs a command line whose quotes are closed"}},
	{"Kiro's powers", "app/.kiro/settings/mcp.json",
		`{"mcpServers": {"a": {"command": "c", "disabled": true, "args": 1}}, "powers": {"mcpServers": {"p": {"url": "u", "autoApprove": ["t"]}}}}`,
		[]string{"a {command:c,fields:{args:1,disabled:true}} in app off", "p {url:u,fields:{autoApprove:[t]}} in app as mcppol"}},
	{"VS Code pins the inputs that an entry uses, and expands ~", ".vscode/mcp.json",
		`{"inputs": [{"id": "k", "default": "${input:j}"}, {"id": "j"}, {"id": "k", "type": "command", "command": "x"}, {"id": "unused"}], // comment
		"servers": {"a": {"command": "c", "args": ["${input:k}"], "cwd": "~/d"},}}`,
		[]string{"a {command:c,args:[${input:k}],cwd:~/d,settings:{inputs.j:{id:j},inputs.k:{default:${input:j},id:k},inputs.k.2:{command:x,id:k,type:command}}} as vscode in ${userHome}/d"}},
	{"VS Code's settings hold servers, whatever those are called", ".vscode/settings.json",
		`{"chat.mcp.autostart": "always", "sonar.servers": [{"url": "u"}], "mcp": {"servers": {"type": "x", "a": {"command": "c"}}}}`,
		[]string{`type {settings:{chat.mcp.autostart:always}} ERROR .vscode/settings.json:1: server "type" has neither a command nor a URL`, "a {command:c,settings:{chat.mcp.autostart:always}} as vscode"}},
	{"keys with dots can change a server, or make one", ".vscode/settings.json",
		`{"mcp.servers": {"a": {"command": "c"}}, "mcp.servers.a.args": ["x"], "mcp.servers.b.url": "u"}`,
		[]string{
			"a {command:c,settings:{mcp.servers.a.args:[x]}} as vscode",
			`mcp.servers.b.url {settings:{mcp.servers.a.args:[x]}} ERROR .vscode/settings.json:1: "mcp.servers.b.url"` + stray,
		}},
	{"a workspace", "team.code-workspace",
		`{"folders": [], "settings": {"mcp": {"servers": {"a": {"command": "c"}}}}}`,
		[]string{"a {command:c} as vscode"}},
	{"a dev container", ".devcontainer/go/devcontainer.json",
		`{"postCreateCommand": "x", "customizations": {"vscode": {"mcp": {"servers": {"a": {"command": "c"}}}}}}`,
		[]string{"a {command:c} as vscode"}},
	{"Codex's env wins over env_vars", ".codex/config.toml",
		"limit = inf\nmcp_oauth_callback_port = 1\n[mcp_servers.a]\ncommand = 'c'\nargs = ['${B:-}']\nenv = {A = 'x'}\nenv_vars = ['A', {name = 'B'}, 'C']\n" +
			"[mcp_servers.b]\nurl = 'u'\nenabled = false\nbearer_token_env_var = 'T'\nenv_http_headers.H = 'V'\n[profiles.p.mcp_servers.c]\ncommand = 'c'",
		[]string{
			"a {command:c,args:[${B:-}],env:{A:x,B:${mcppol:B:-},C:${C:-}},fields:{env:{A:x},env_vars:[A,{name:B},C]},settings:{mcp_oauth_callback_port:1}} as codex",
			"b {url:u,headers:{Authorization:Bearer ${T},H:${V}},fields:{bearer_token_env_var:T,enabled:false,env_http_headers:{H:V}},settings:{mcp_oauth_callback_port:1}} off",
			`profiles.p.mcp_servers.c {command:c,settings:{mcp_oauth_callback_port:1}} ERROR .codex/config.toml:13: "profiles.p.mcp_servers.c"` + stray,
		}},
	{"Zed's three kinds, and its agents", ".zed/settings.json",
		`{"agent_servers": {"x": {"command": "c"}}, "context_servers": {"a": {"command": {"path": "c", "args": ["x"]}}, "b": {"command": "c"}, "e": {"settings": {"k": 1}}}}`,
		[]string{"a {command:c,args:[x],fields:{command:{args:[x],path:c}}} as zed", "b {command:c} as zed", "e {fields:{settings:{k:1}}} as zed"}},
	{"opencode's two layouts", "opencode.jsonc",
		`{"lsp": {"x": {"command": ["c"]}}, "mcp": {"a": {"command": ["c", "x"], "environment": {"A": 1.50}, "env": {"B": "b"}}, "servers": {"b": {"type": "remote", "url": "u", "command": ["c"]}}}}`,
		[]string{"a {command:c,args:[x],env:{A:1.5},fields:{command:[c,x],env:{B:b},environment:{A:1.50}}} as opencode", "b {url:u,fields:{command:[c],type:remote}} as opencode"}},
	{"an opencode server called servers", "opencode.json",
		`{"mcp": {"servers": {"type": "local", "command": ["c"]}}}`,
		[]string{"servers {command:c,fields:{command:[c],type:local}} as opencode"}},
	{"Amp's permissions match servers and are none", ".amp/settings.json",
		`{"amp.mcpPermissions": [{"matches": {"command": "*"}}], "amp.mcpServers": {"a": {"url": "u"}}}`,
		[]string{"a {url:u,settings:{amp.mcpPermissions:[{matches:{command:*}}]}} as mcppol"}},
	{"Windsurf prefers serverUrl", "mcp_config.json",
		`{"mcpServers": {"a": {"serverUrl": "s", "url": "u"}, "b": {"command": "c", "url": "u"}}}`,
		[]string{"a {url:s,fields:{serverUrl:s,url:u}} as mcppol", `b {command:c,fields:{url:u}} ERROR mcp_config.json:1: server "b" may have only one of a command and a URL`}},
	{"in a file of no known host, spellings must agree", "servers.json",
		`{"mcpServers": {"a": {"url": "u", "serverUrl": "u"}, "b": {"url": "u", "serverUrl": "v"}, "c": {"command": ["c", "x"], "args": ["y"]}, "d": {"command": "c", "enabled": false}}}`,
		[]string{
			"a {url:u,fields:{serverUrl:u}}",
			`b {url:u,fields:{serverUrl:v}} ERROR servers.json:1: server "b" has both url and serverUrl, which differ, and the file's name does not tell which host reads it; remove one`,
			`c {command:c,args:[x],fields:{args:[y],command:[c,x]}} ERROR servers.json:1: server "c" has arguments both in its command and beside it, which hosts read differently; remove one`,
			"d {command:c,fields:{enabled:false}} off",
		}},
	{"a copy is told by its folder", ".cursor/old.json", `{"mcpServers": {"a": {"command": "c"}}}`, []string{"a {command:c} as cursor"}},
	{"or by a field", "old.json", `{"mcpServers": {"a": {"httpUrl": "u"}}}`, []string{"a {url:u,fields:{httpUrl:u}} as gemini"}},
	{"values of the wrong kind", "claude_desktop_config.json",
		`{"mcpServers": {"a": {"command": 1}, "b": {"command": "c", "args": [{}]}, "c": {"command": "c", "env": []}, "d": null, "": {"command": "c"}}}`,
		[]string{
			`a {fields:{command:1}} ERROR claude_desktop_config.json:1: server "a" needs a string for command`,
			`b {command:c,args:[{}],fields:{args:[{}]}} ERROR claude_desktop_config.json:1: server "b" has a list or an object where args needs text`,
			`c {command:c,fields:{env:[]}} ERROR claude_desktop_config.json:1: server "c" needs an object for env`,
			`d {} ERROR claude_desktop_config.json:1: server "d" has neither a command nor a URL`,
			` {command:c} as claude-desktop ERROR claude_desktop_config.json:1: server "" needs a name`,
		}},
}

func TestEntriesAreReadAsTheirHostsDo(t *testing.T) {
	for _, c := range readings {
		servers, err := read(c.path, c.text)
		var got []string
		for _, s := range servers {
			got = append(got, summary(s))
		}
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s\n%s", c.about, err, diff, strings.Join(got, "\n"))
		}
	}
}

func TestABrokenFileNamesItsLine(t *testing.T) {
	for _, c := range []struct{ path, text, want string }{
		{".mcp.json", "{\n\"mcpServers\": []}", `.mcp.json:2: "mcpServers" must be an object that holds servers by name`},
		{".mcp.json", "[]", ".mcp.json:1: is the wrong kind of file: expected a JSON object"},
		{".mcp.json", "{// c\n\"a\": hunter22}", ".mcp.json:2: is not valid JSON, or is cut off: invalid literal"},
		{".mcp.json", "{// c\n\"a\": 1, \"a\": 2}", `.mcp.json:2: has the duplicate key "a", which readers resolve differently`},
		{"a.toml", "a = 1\nb = \"hunter22", "a.toml:2: is not valid TOML: unterminated basic string"},
		{"a.toml", "[mcp_servers.a]\n[mcp_servers.a]", "a.toml:2: is not valid TOML: table a already exists"},
	} {
		if _, err := read(c.path, c.text); fmt.Sprint(err) != c.want {
			t.Errorf("got  %v\nwant %s", err, c.want)
		}
	}
}

func TestTOMLLines(t *testing.T) {
	servers, err := read("a.toml", "# b\nx = '''\n[mcp_servers.b]\n'''\n[mcp_servers]\na = {command = 'c'}\n\n[mcp_servers.\"b\".env]\nA = 'x'\n[mcp_servers.b]\ncommand = 'c'")
	if err != nil || len(servers) != 2 || servers[0].Origin.Line != 6 || servers[1].Origin.Line != 8 {
		t.Errorf("%v %+v", err, servers)
	}
}

func FuzzServers(f *testing.F) {
	for i, c := range readings {
		f.Add(uint8(i), c.text)
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		path := readings[int(kind)%len(readings)].path
		servers, err := read(path, strings.ToValidUTF8(text, "?"))
		if err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("the error does not name the file: %v", err)
		}
		for _, s := range servers {
			s.Variables.References()
			if _, err := json.Marshal(s.Launch); err != nil || s.Origin.Line < 1 {
				t.Errorf("%v: %+v", err, s)
			}
		}
	})
}

func BenchmarkServers(b *testing.B) {
	for _, count := range []int{200, 2000, 20000} {
		var asTOML, asJSON strings.Builder
		for i := range count {
			fmt.Fprintf(&asTOML, "[mcp_servers.s%d]\ncommand = 'npx'\nargs = ['-y', 'notes']\nenv_vars = ['TOKEN']\n", i)
			fmt.Fprintf(&asJSON, `"s%d": {"type": "stdio", "command": "npx", "args": ["-y", "notes"], "env": {"A": "${A}"}},`+"\n", i)
		}
		for path, text := range map[string]string{"config.toml": asTOML.String(), ".mcp.json": `{"mcpServers": {` + asJSON.String() + `}}`} {
			b.Run(fmt.Sprint(path, "/", count), func(b *testing.B) {
				for b.Loop() {
					if servers, err := read(path, text); len(servers) != count {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
