package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"agentgate/internal/app/server"
	"agentgate/internal/cli"
)

type serveCommand struct{ server.Config }

func (serveCommand) Help() string {
	return `With no App configured, it prints a one-time link that registers one.

Examples:

    agentgate serve --public-url https://agentgate.example.com`
}

// Run serves until SIGINT or SIGTERM.
func (c *serveCommand) Run(ctx context.Context, env *cli.Env) error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(c.LogLevel)); err != nil {
		return err
	}
	log := slog.New(slog.NewJSONHandler(env.Err, &slog.HandlerOptions{Level: level}))
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	c.Version = env.Version
	s, err := server.Start(ctx, c.Config, log)
	if err != nil {
		return err
	}
	log.Info("listening", "address", s.URL, "version", env.Version)
	if s.SetupLink != "" {
		// env.Out is buffered until the command ends.
		const format = "No GitHub App is set up yet. Open this link to register one; it works once:\n\n    %s\n\n"
		_, _ = fmt.Fprintf(os.Stdout, format, s.SetupLink)
	}
	<-ctx.Done()
	stop()
	log.Info("draining")
	return s.Stop(ctx)
}

type doctorCommand struct{ server.Config }

func (doctorCommand) Help() string {
	return "Run it with the same settings as serve. Exits with 1 if something needs fixing."
}

func (c *doctorCommand) Run(ctx context.Context, env *cli.Env) error {
	healthy, err := server.Diagnose(ctx, c.Config, env.Out)
	if err == nil && !healthy {
		return cli.ErrNotPassed
	}
	return err
}

type copyCommand struct {
	To       string `arg:"" help:"A new SQLite file, or an empty database's postgres:// URL." placeholder:"TARGET"`
	Database string `env:"AGENTGATE_DATABASE" default:"agentgate.db" help:"The database to copy. It may be in use."`
}

func (copyCommand) Help() string {
	return `Examples:

    agentgate copy backup.db
    agentgate copy postgres://agentgate@db.example.com/agentgate`
}

func (c *copyCommand) Run(ctx context.Context, env *cli.Env) error {
	rowCount, err := server.CopyDatabase(ctx, c.Database, c.To)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(env.Out, "Copied %d rows.\n", rowCount)
	return err
}
