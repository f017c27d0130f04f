// Package commands holds the commands that apply only to Claude Code: tighten, compare-releases and hook.
package commands
