package restrict

import (
	"list"

	"mcppol.dev/rule"
)

if params.minReleaseAgeDays > 0 {
	checks: "release-age": gaps: "code-varies": _#codeVaries
	checks: "release-age": rules: "release-too-new": rule.#Server & {
		severity:    "high"
		summary:     "A server would run a release that is younger than `minReleaseAgeDays`."
		details:     "Most malicious releases are withdrawn within days. A younger one is neither installed nor started, by `approve` either. A release whose registry gives no date fails too, and images are left alone."
		remedy:      "wait, or have the resolver choose older releases: `min-release-age` in .npmrc, or `exclude-newer` in uv.toml"
		beforeStart: true
		server:      _
		when:        len(each) > 0
		each: [for r in list.Concat([server.code.releases, server.code.dependencies]) if r.ecosystem != "oci" && r.ageDays < params.minReleaseAgeDays {
			message: "\(r.name) \(r.version) is not known to be \(params.minReleaseAgeDays) days old"
			actual:  "\(r.name)@\(r.version)"
		}]

		let pad = {ecosystem: "npm", name: "pad", version: "1.0.1", digest: "sha512-a"}
		let week = {minReleaseAgeDays: 7}
		fires: "a dependency of last week": {params: week, code: {observed: "2027-01-08", dependencies: [{pad, published: "2027-01-01T09:00:00Z"}]}}
		fires: "no date": {params: week, code: {observed: "2027-01-08", dependencies: [pad]}}
		quiet: "a day later": {params: week, code: {observed: "2027-01-09", dependencies: [{pad, published: "2027-01-01T09:00:00Z"}]}}
	}
}
