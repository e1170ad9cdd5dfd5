package command

func jobCommands() []command { return nil }
