package reference

import (
	"encoding/json"
	"fmt"
	"strings"

	"virtgo.kubevirt/collection/generate/output"
)

const markdownNotice = "<!-- " + output.Notice + " -->\n"

func (c *Collection) indexPage() []byte {
	var page strings.Builder
	page.WriteString(markdownNotice + "# Modules\n\n")
	fmt.Fprintf(&page, "Call a module as `%[1]s.<name>`; `ansible-doc %[1]s.<name>` shows its page. All of them support check mode, "+
		"and those that change things support diff mode. An option set to null counts as not given.\n\n", collectionName)
	page.WriteString("| Module | What it does |\n|---|---|\n")
	for _, module := range c.Modules {
		link := fmt.Sprintf("[`%s`](modules/%[1]s.md)", module.Name)
		if module.Aliases != nil {
			link += " (" + quoted(module.Aliases, ", ") + ")"
		}
		page.WriteString(row(link, Text{module.Summary}.markdown("")))
	}
	fmt.Fprintf(&page, "\n## Connection options\n\nEvery module takes these. "+
		"`module_defaults` sets them for all at once, under `group/%s.kubevirt`.\n\n%s", collectionName, OptionsTable(c.Connection))
	return []byte(page.String())
}

func (m *Module) page() []byte {
	var page strings.Builder
	fmt.Fprintf(&page, "%s# %s\n\n%s\n", markdownNotice, m.Name, m.Description.markdown("\n\n"))
	if m.Aliases != nil {
		fmt.Fprintf(&page, "\nIt is also called %s.\n", quoted(m.Aliases, " and "))
	}
	fmt.Fprintf(&page, "\n## Examples\n\n```yaml\n%s```\n\n## Options\n\n", m.Examples)
	if m.Connects {
		page.WriteString("It also takes the [connection options](../modules.md#connection-options).\n\n")
	}
	page.WriteString(OptionsTable(m.Options))
	if m.Notes != nil {
		fmt.Fprintf(&page, "\n- %s\n", m.Notes.markdown("\n- "))
	}
	if m.Results != nil {
		page.WriteString("\n## Result\n\n| Key | Type | Returned | Description |\n|---|---|---|---|\n")
		visitEntries(m.Results, "", func(path string, result Entry) {
			page.WriteString(row("`"+path+"`", typeName(result), result.Returned, result.Description.markdown("<br>")))
		})
	}
	return []byte(page.String())
}

// OptionsTable returns the options as a Markdown table, suboptions under dotted names.
func OptionsTable(options []Entry) string {
	var table strings.Builder
	table.WriteString("| Option | Type | Default | Description |\n|---|---|---|---|\n")
	visitEntries(options, "", func(path string, option Entry) {
		name, fallback, description := "`"+path+"`", "", option.Description.markdown("<br>")
		if option.Aliases != nil {
			name += " (" + quoted(option.Aliases, ", ") + ")"
		}
		if option.Required {
			fallback = "required"
		} else if option.Default != nil {
			fallback = quotedValues(option.Default)
		}
		if option.Choices != nil {
			description += "<br>Choices: " + quotedValues(option.Choices...) + "."
		}
		table.WriteString(row(name, typeName(option), fallback, description))
	})
	return table.String()
}

func visitEntries(entries []Entry, prefix string, visit func(path string, entry Entry)) {
	for _, entry := range entries {
		path := prefix + entry.Name
		visit(path, entry)
		if entry.Elements != "" {
			path += "[]"
		}
		visitEntries(entry.Children, path+".", visit)
	}
}

func typeName(entry Entry) string {
	if entry.Elements != "" {
		return "list of " + string(entry.Elements)
	}
	return string(entry.Type)
}

func quotedValues(values ...any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		if texts[i], _ = value.(string); texts[i] == "" {
			encoded, _ := json.Marshal(value) // Coerced values always encode.
			texts[i] = string(encoded)
		}
	}
	return quoted(texts, ", ")
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}
