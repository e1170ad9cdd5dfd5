package command

func archiveCommands() []command { return nil }
