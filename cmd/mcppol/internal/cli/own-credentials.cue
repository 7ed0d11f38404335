waivers: [{rule: "literal-secret", reason: "These files are the user's alone, and some hosts have no variables.", expires: "2999-12-31"}]
