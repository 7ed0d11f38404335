servers: notes: {command: "server", args: ["${VARIANT:-fixed}"], env: NOTES_TOKEN: "${NOTES_TOKEN:-}", declared: "notes.server.json"}
hosts: editor: {command: "host ${HOST:-minimal} launch {config}", canaries: ["MYCORP_DEPLOY"]}
policies: ["./policy", "hardening"]
require: ["manifest-divergence:tools"]
severity: "version-mismatch": "low"
failOn: "low"
waivers: [{server: "notes", rule: "undeclared-tool", subject: "sync_*", reason: "SEC-412", expires: "2999-03-31"}]
