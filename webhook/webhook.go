// Package webhook verifies, decodes and enqueues GitHub's events. It makes no call to GitHub: the queued jobs do.
package webhook

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/metrics"
)

// MaxBodyBytes is the largest payload that GitHub sends.
const MaxBodyBytes = 25 << 20

const (
	// A body must be read before its signature can be verified, so concurrent reads of large ones are limited.
	largeBodyBytes           = 1 << 20
	maxConcurrentLargeBodies = 4
	// storeTimeout leaves time to answer within GitHub's ten seconds.
	storeTimeout = 8 * time.Second
)

// Handler is POST /webhook.
type Handler struct {
	secret  []byte
	store   *store.Store
	queue   *queue.Queue
	log     *slog.Logger
	metrics *metrics.Metrics
	// largeBodies limits how many large bodies are in memory at once.
	largeBodies chan struct{}
}

// New returns a handler for events signed with the secret, which must not be empty.
func New(secret string, db *store.Store, q *queue.Queue, log *slog.Logger, m *metrics.Metrics) (*Handler, error) {
	if strings.TrimSpace(secret) == "" {
		return nil, errors.New("the webhook secret is empty, and without one anyone could send events")
	}
	return &Handler{
		secret:      []byte(secret),
		store:       db,
		queue:       q,
		log:         log,
		metrics:     m,
		largeBodies: make(chan struct{}, maxConcurrentLargeBodies),
	}, nil
}

// A response is the HTTP response to a delivery. Only a failure has a message.
type response struct {
	status  int
	message string
}

var (
	responseStored       = response{status: http.StatusAccepted}
	responseIgnored      = response{status: http.StatusNoContent}
	responseTooLarge     = response{status: http.StatusRequestEntityTooLarge, message: "the body is over 25 MiB"}
	responseBadSignature = response{status: http.StatusUnauthorized, message: "the signature does not match"}
	responseMalformed    = response{status: http.StatusBadRequest, message: "the body is not a GitHub event in JSON"}
)

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	result := h.verifyRequest(w, r)
	h.metrics.Webhooks.WithLabelValues(strconv.Itoa(result.status)).Inc()
	if result.message == "" {
		w.WriteHeader(result.status)
		return
	}
	http.Error(w, result.message, result.status)
}

// verifyRequest reads the body, and passes it to handleEvent if its signature is valid.
func (h *Handler) verifyRequest(w http.ResponseWriter, r *http.Request) response {
	receivedAt := time.Now()
	if r.ContentLength > MaxBodyBytes {
		return responseTooLarge
	}
	digits, hasPrefix := strings.CutPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
	signature, err := hex.DecodeString(digits)
	if err != nil || len(signature) != sha256.Size || !hasPrefix {
		return responseBadSignature
	}
	if r.ContentLength > largeBodyBytes || r.ContentLength < 0 {
		select {
		case h.largeBodies <- struct{}{}:
			defer func() { <-h.largeBodies }()
		case <-time.After(storeTimeout):
			return response{status: http.StatusServiceUnavailable, message: "too many concurrent large bodies"}
		}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBodyBytes))
	if _, overLimit := errors.AsType[*http.MaxBytesError](err); overLimit {
		return responseTooLarge
	}
	if err != nil {
		return response{status: http.StatusRequestTimeout, message: "the body is incomplete"}
	}
	mac := hmac.New(sha256.New, h.secret)
	mac.Write(body)
	if !hmac.Equal(mac.Sum(nil), signature) {
		return responseBadSignature
	}
	return h.handleEvent(r, body, receivedAt)
}

// handleEvent decodes a verified body, and stores the event unless it is ignored.
func (h *Handler) handleEvent(r *http.Request, body []byte, receivedAt time.Time) response {
	name := r.Header.Get("X-GitHub-Event")
	route := findRoute(name)
	if route == nil {
		if json.Valid(body) {
			return responseIgnored
		}
		return responseMalformed
	}
	e := &event{receivedAt: receivedAt}
	if err := json.Unmarshal(body, e); err != nil {
		return responseMalformed
	}
	storeEvent, err := route(e)
	if errors.Is(err, errIgnored) {
		return responseIgnored
	}
	if err := cmp.Or(err, e.validateOrigin(name)); err != nil {
		return response{status: http.StatusBadRequest, message: err.Error()}
	}

	delivery := r.Header.Get("X-GitHub-Delivery")
	if err := h.storeDelivery(r.Context(), delivery, e, storeEvent); err != nil {
		h.log.Error("cannot store an event", "event", name, "delivery", delivery, "error", err)
		return response{status: http.StatusServiceUnavailable, message: "the event could not be stored"}
	}
	h.log.Debug("event stored", "event", name, "action", e.Action, "delivery", delivery)
	return responseStored
}

// storeDelivery stores an event and its tasks in one transaction, once for each delivery id.
func (h *Handler) storeDelivery(ctx context.Context, delivery string, e *event, storeEvent txFunc) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	return h.store.InUrgentTx(ctx, func(tx *store.Store) error {
		if delivery != "" {
			isFirst, err := tx.RecordDelivery(ctx, delivery)
			if err != nil || !isFirst {
				return err
			}
		}
		if err := saveOrigin(ctx, tx, e); err != nil {
			return err
		}
		tasks, err := storeEvent(ctx, tx)
		if err != nil {
			return err
		}
		return h.queue.Enqueue(ctx, tx, queue.Origin{Installation: e.Installation.ID, Delivery: delivery}, tasks...)
	})
}

// saveOrigin records the installation and the repository that an event names, so that its job can find them.
func saveOrigin(ctx context.Context, tx *store.Store, e *event) error {
	repo := job.NewRepoRow(e.Installation.ID, e.Repository)
	known, err := tx.LoadRepo(ctx, repo.ID)
	if store.IgnoreNotFound(err) != nil {
		return err
	}
	sameName := known.FullName() == repo.FullName()
	if known.Installation == repo.Installation && sameName && known.DefaultBranch == repo.DefaultBranch {
		return nil
	}
	if err := tx.EnsureInstallation(ctx, repo.Installation, repo.Owner); err != nil {
		return err
	}
	if repo.ID == 0 {
		return nil // the event is about the installation itself
	}
	return tx.SaveRepo(ctx, repo)
}
