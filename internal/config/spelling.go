package config

import (
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
)

// unabridged rewrites the short ways to write a section as the full one.
func unabridged(key, value *yaml.Node) (*yaml.Node, *yaml.Node) {
	if section, rest, dotted := strings.Cut(key.Value, "."); dotted {
		return text(section, key.Line), mapping(rest, value)
	}
	switch key.Value {
	case "mcpServers":
		key.Value = "mcp"
	case "mcp":
		if servers := child(value, "mcpServers"); servers != nil {
			value = servers
		}
	case "price":
		if input := child(value, "input"); input != nil && input.Kind == yaml.ScalarNode {
			value = mapping("*", value)
		}
	case "notify":
		if value.Kind != yaml.SequenceNode && value.Tag != "!!null" {
			value = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{value}}
		}
		for i, item := range value.Content {
			value.Content[i] = target(item)
		}
	}
	return key, value
}

func target(item *yaml.Node) *yaml.Node {
	for key := range pairs(item) {
		if key.Value == "webhook" {
			key.Value = "url"
		}
	}
	switch {
	case item.Kind != yaml.ScalarNode:
		return item
	case strings.HasPrefix(item.Value, "http://"), strings.HasPrefix(item.Value, "https://"):
		return mapping("url", item)
	default:
		return mapping("command", item)
	}
}

func text(value string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Line: line}
}

func mapping(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Line: value.Line, Content: []*yaml.Node{text(key, value.Line), value}}
}

// pairs yields a mapping's keys and values, and nothing for any other node.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(*yaml.Node, *yaml.Node) bool) {
		for i := 0; node != nil && node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

func child(node *yaml.Node, name string) *yaml.Node {
	for key, value := range pairs(node) {
		if key.Value == name {
			return value
		}
	}
	return nil
}
