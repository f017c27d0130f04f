package catalog

// Blocking says when a hook at an event is a guard.
type Blocking uint8

// The values, from the least to the most certain.
const (
	// NeverBlocks is for an event that reports what has already happened.
	NeverBlocks Blocking = iota
	// BlocksIfCoded is for an event whose hooks mostly observe. One with a blocking statement is a guard.
	BlocksIfCoded
	// BlocksUnlessObserver is like BlocksIfCoded, but a hook whose code is not visible is a guard too.
	BlocksUnlessObserver
	// AlwaysBlocks is for an event whose purpose is to allow or deny.
	AlwaysBlocks
)

// GetBlocking returns BlocksIfCoded for an unknown event.
func GetBlocking(event string) Blocking {
	switch event {
	case "PreToolUse", "PermissionRequest", "PreSkillShellCommand", "ConfigChange", "PreModelSwitch":
		return AlwaysBlocks
	case "UserPromptSubmit", "UserPromptExpansion", "Elicitation", "ElicitationResult":
		return BlocksUnlessObserver
	case "PostToolUse", "PostToolUseFailure", "PermissionDenied", "StopFailure", "SubagentStart", "SessionStart",
		"SessionEnd", "Setup", "Notification", "MessageDisplay", "PostCompact", "CwdChanged", "DirectoryAdded",
		"FileChanged", "InstructionsLoaded", "WorktreeCreate", "WorktreeRemove", "PostModelSwitch":
		return NeverBlocks
	}
	return BlocksIfCoded
}
