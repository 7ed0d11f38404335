servers: weather: {command: "sh", args: ["start.sh"], pin: ["lib"]}
