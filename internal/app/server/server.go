package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agentgate/checks"
	"agentgate/internal/app/announce"
	"agentgate/internal/app/audit"
	"agentgate/internal/app/dashboard"
	"agentgate/internal/app/inventory"
	"agentgate/internal/app/job"
	"agentgate/internal/app/queue"
	"agentgate/internal/app/reconcile"
	"agentgate/internal/app/setup"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/github"
	"agentgate/internal/metrics"
	"agentgate/webhook"
)

// drainTimeout is the time that running requests and tasks get to finish at shutdown.
const drainTimeout = 20 * time.Second

// sweepCheckpoint names the time of the last sweep in the database.
const sweepCheckpoint = "swept"

// Server is a running service.
type Server struct {
	URL        string // where it listens
	MetricsURL string
	// SetupLink is the one-time link that registers an App; empty if there is one already.
	SetupLink string
	Store     *store.Store

	config      Config
	log         *slog.Logger
	metrics     *metrics.Metrics
	host        *github.Host
	queue       *queue.Queue
	routes      atomic.Pointer[http.ServeMux] // replaced when setup is done
	configured  atomic.Bool
	httpServers []*http.Server
	lifetime    context.Context //nolint:containedctx // the server's own lifetime
	cancel      context.CancelFunc
	background  sync.WaitGroup
}

// Start opens the database and begins to serve.
func Start(ctx context.Context, config Config, log *slog.Logger) (*Server, error) {
	if err := config.applyDefaults(); err != nil {
		return nil, err
	}
	s := &Server{config: config, log: log, metrics: metrics.New()}
	s.host = github.NewHost(config.APIURL, config.WebURL, s.metrics)
	s.lifetime, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Stop(ctx))
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) error {
	credentials, err := s.config.loadCredentials()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.Addr)
	if err != nil {
		return err
	}
	s.URL = "http://" + listener.Addr().String()
	s.config.PublicURL = cmp.Or(s.config.PublicURL, strings.Replace(s.URL, "[::]", "localhost", 1))
	if err := s.initialize(ctx, credentials); err != nil {
		_ = listener.Close()
		return err
	}
	currentRoutes := func(w http.ResponseWriter, r *http.Request) { s.routes.Load().ServeHTTP(w, r) }
	s.serve(listener, http.HandlerFunc(currentRoutes))
	return s.serveMetrics(ctx)
}

func (s *Server) serveMetrics(ctx context.Context) error {
	if s.config.MetricsAddr == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.MetricsAddr)
	if err != nil {
		return err
	}
	s.MetricsURL = "http://" + listener.Addr().String() + "/metrics"
	s.serve(listener, s.newMetricsHandler())
	return nil
}

// initialize opens the database, and sets the routes: those of the App, or without credentials those of setup.
func (s *Server) initialize(ctx context.Context, credentials *setup.Credentials) error {
	var err error
	s.Store, err = store.OpenToServe(ctx, s.config.Database, drainTimeout+5*time.Second, s.log)
	if err != nil {
		return err
	}
	s.queue, err = queue.New(s.Store, s.log)
	if err != nil {
		return err
	}
	if credentials == nil {
		s.startSetup()
		return nil
	}
	return s.startApp(credentials)
}

func (s *Server) startSetup() {
	flow := setup.New(setup.Options{
		Host:            s.host,
		Store:           s.Store,
		PublicURL:       s.config.PublicURL,
		Unreachable:     isLoopback(s.config.PublicURL) && !isLoopback(s.config.WebURL),
		CredentialsFile: s.config.CredentialsFile,
		OnRegistered:    s.startApp,
		Log:             s.log,
	})
	s.SetupLink = flow.Link()
	mux := s.newHealthMux()
	mux.HandleFunc("POST /webhook", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no App is set up yet", http.StatusServiceUnavailable)
	})
	mux.Handle("/", flow)
	s.routes.Store(mux)
}

// startApp starts the webhook, the workers, the dashboard and the sweep.
func (s *Server) startApp(c *setup.Credentials) error {
	app, err := github.NewApp(s.host, c.AppID, []byte(c.PrivateKey))
	if err != nil {
		return err
	}
	events, err := webhook.New(c.WebhookSecret, s.Store, s.queue, s.log, s.metrics)
	if err != nil {
		return err
	}
	env := &job.Env{
		App:         app,
		Store:       s.Store,
		Queue:       s.queue,
		Metrics:     s.metrics,
		AnnounceURL: s.config.AnnounceURL,
		Indexer:     inventory.FormatIndexer(s.config.Version),
	}
	if c.ClientID != "" {
		env.DashboardURL = s.config.PublicURL
	}
	checks.Register(env)
	inventory.Register(env, audit.UpdateLedger)
	audit.Register(env)
	announce.Register(env)
	reconcile.Register(env, webhook.IsEventHandled)
	if err := s.queue.Start(s.lifetime); err != nil {
		return err
	}
	mux := s.newHealthMux()
	mux.Handle("POST /webhook", events)
	mux.Handle("/", dashboard.New(dashboard.Options{
		Store:        s.Store,
		App:          app,
		PublicURL:    s.config.PublicURL,
		Indexer:      env.Indexer,
		ClientID:     c.ClientID,
		ClientSecret: c.ClientSecret,
		Insecure:     strings.HasPrefix(s.config.PublicURL, "http://") && isLoopback(s.config.PublicURL),
		Log:          s.log,
	}))
	s.routes.Store(mux)
	s.configured.Store(true)
	s.enqueueSweep(time.Now().Add(time.Hour)) // always, because events were missed while the server was down
	s.background.Go(s.runSweepLoop)
	return nil
}

func (s *Server) runSweepLoop() {
	ticks := time.Tick(s.config.SweepInterval)
	for {
		select {
		case <-s.lifetime.Done():
			return
		case <-ticks:
			s.enqueueSweep(time.Now().Add(-s.config.SweepInterval * 9 / 10))
		}
	}
}

// enqueueSweep queues a sweep, unless a replica has queued one since skipIfSweptSince.
func (s *Server) enqueueSweep(skipIfSweptSince time.Time) {
	err := s.Store.InTx(s.lifetime, func(tx *store.Store) error {
		if due, err := tx.AdvanceCheckpoint(
			s.lifetime,
			sweepCheckpoint,
			time.Now(),
			skipIfSweptSince,
		); err != nil ||
			!due {
			return err
		}
		return s.queue.Enqueue(s.lifetime, tx, queue.Origin{}, task.Sweep{})
	})
	if err != nil && s.lifetime.Err() == nil {
		s.log.Warn("cannot start a sweep", "error", err)
	}
}

func (s *Server) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       20 * time.Second,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	s.httpServers = append(s.httpServers, server)
	s.background.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("cannot serve", "error", err)
		}
	})
}

// Stop drains the running requests and tasks, and closes the database. It runs every step, and joins their errors.
func (s *Server) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	var failures []error
	for _, server := range s.httpServers {
		if server.Shutdown(ctx) != nil {
			failures = append(failures, server.Close())
		}
	}
	s.cancel()
	s.background.Wait()
	if s.queue != nil {
		failures = append(failures, s.queue.Stop(ctx))
	}
	if s.Store != nil {
		failures = append(failures, s.Store.Close())
	}
	return errors.Join(failures...)
}
