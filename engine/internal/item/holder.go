package item

import "strings"

// Holder says where a host would meet the place at a path in a server's item. The part is the method that lists
// the entry of that name, or "instructions" or "serverInfo". It is "" for a place that concerns the whole server.
func Holder(it Item, path string) (part, name string) {
	switch it := it.(type) {
	case *entry:
		return string(it.list.Method), it.name
	case place:
		return Holder(it.tool, path)
	case prose:
		return Holder(it.holder, it.path)
	case *server:
		member, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
		if member == "instructions" || member == "serverInfo" {
			return member, ""
		}
	}
	return "", ""
}
