package item

import "mcppol.dev/mcppol/engine/internal/jsonschema/form"

// A join inside CUE is quadratic, so a config's joins are made here, each through a map.

// toolOwners maps each tool's name to the servers that offer it, in order.
func (c *config) toolOwners() map[string][]string {
	if c.owners != nil {
		return c.owners
	}
	c.owners = map[string][]string{}
	for _, m := range c.servers {
		for _, tool := range m.tools {
			owners := c.owners[tool.Name]
			if len(owners) == 0 || owners[len(owners)-1] != m.name {
				c.owners[tool.Name] = append(owners, m.name)
			}
		}
	}
	return c.owners
}

// collisions lists the names that several servers offer, as rule.#Collision.
func (c *config) collisions() (found []Record) {
	owners := c.toolOwners()
	for _, name := range form.SortedNames(owners) {
		if len(owners[name]) > 1 {
			found = append(found, Record{"tool": name, "servers": owners[name]})
		}
	}
	return found
}
