package integrations

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v4"
)

const pluginName = "sakur4"

// hermesConfig is Hermes's config.yaml.
type hermesConfig struct {
	path    string
	mode    fs.FileMode
	root    *yaml.Node
	changed bool
	text    string // to save
}

// config reads and edits the host's settings, if it has any, but does not save them.
func (in Install) config(edit func(*hermesConfig) error) (_ *hermesConfig, err error) {
	c := &hermesConfig{path: filepath.Join(in.Home, "config.yaml"), mode: 0o600} // it may come to hold keys
	if in.Name != Hermes {
		return c, nil
	}
	if target, err := filepath.EvalSymlinks(c.path); err == nil {
		c.path = target
	}
	if info, err := os.Stat(c.path); err == nil {
		c.mode = info.Mode().Perm()
	}
	original, err := os.ReadFile(c.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if c.root, err = parseYAML(string(original)); err == nil {
		err = edit(c)
	}
	if err == nil && c.changed {
		c.text, err = patched(string(original), c.root)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot edit %s, so nothing was changed: %w", c.path, err)
	}
	return c, nil
}

func (c *hermesConfig) save() (path string, err error) {
	if !c.changed {
		return "", nil
	}
	return c.path, replaceFile(c.path, []byte(c.text), c.mode)
}

// enable notes the engine that it replaces in previous.
func (c *hermesConfig) enable(previous *string) error {
	engine, err := c.setting("context", "engine", yaml.ScalarNode)
	if err != nil {
		return err
	}
	if engine.Value != pluginName {
		*previous, c.changed = engine.Value, true
		engine.SetString(pluginName)
	}
	enabled, err := c.setting("plugins", "enabled", yaml.SequenceNode)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(enabled.Content, isPlugin) {
		enabled.Content, c.changed = append(enabled.Content, scalar(pluginName)), true
	}
	c.unlist("disabled")
	return nil
}

// disable gives back the previous engine, unless the user has chosen another since.
func (c *hermesConfig) disable(previous string) {
	c.unlist("enabled")
	context := member(c.root, "context")
	if engine := member(context, "engine"); engine != nil && isPlugin(engine) {
		c.changed = true
		if engine.SetString(previous); previous == "" {
			drop(context, engine)
		}
		if len(context.Content) == 0 {
			drop(c.root, context)
		}
	}
}

func (c *hermesConfig) unlist(key string) {
	if list := member(member(c.root, "plugins"), key); list != nil && slices.ContainsFunc(list.Content, isPlugin) {
		list.Content, c.changed = slices.DeleteFunc(list.Content, isPlugin), true
	}
}

// setting returns section.key, which it adds if need be: a section last and a key first, as a [patch] places them.
func (c *hermesConfig) setting(section, key string, kind yaml.Kind) (*yaml.Node, error) {
	child := func(parent *yaml.Node, key string, at int) *yaml.Node {
		if member(parent, key) == nil {
			parent.Content = slices.Insert(parent.Content, at, scalar(key), &yaml.Node{})
		}
		return member(parent, key)
	}
	parent := child(c.root, section, len(c.root.Content))
	if err := expect(parent, yaml.MappingNode, section); err != nil {
		return nil, err
	}
	node := child(parent, key, 0)
	return node, expect(node, kind, section+"."+key)
}

// expect gives an empty node its kind. It refuses one that other settings share, since an edit would change those too.
func expect(node *yaml.Node, kind yaml.Kind, name string) error {
	if node.Kind == 0 || node.Tag == "!!null" {
		node.Kind, node.Tag, node.Value = kind, "", ""
	}
	if node.Kind != kind || node.Anchor != "" || member(node, "<<") != nil {
		kinds := map[yaml.Kind]string{yaml.MappingNode: "mapping", yaml.SequenceNode: "list", yaml.ScalarNode: "name"}
		return fmt.Errorf("%s must be a plain %s, without YAML anchors", name, kinds[kind])
	}
	return nil
}

func member(mapping *yaml.Node, key string) (value *yaml.Node) {
	if mapping != nil && mapping.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if pair[0].Value == key {
				value = pair[1] // of two, Hermes reads the last
			}
		}
	}
	return value
}

func drop(mapping, value *yaml.Node) {
	i := slices.Index(mapping.Content, value)
	mapping.Content = slices.Delete(mapping.Content, i-1, i+1)
}

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func isPlugin(node *yaml.Node) bool { return node.Value == pluginName }
