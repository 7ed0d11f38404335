servers: notes: {command: "server", args: ["weather"], env: {DBPASS: "q7Zk2Vx9Lm4Tb8Wc", SESSION_TTL_MS: "300000"}}
