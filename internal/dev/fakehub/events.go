package fakehub

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Event is a webhook event, as of when it happened.
type Event struct {
	Name, Action, GUID string
	Body               []byte
	hub                *Hub
}

type delivery struct {
	id     int64
	event  *Event
	status int
	at     time.Time
}

func (d delivery) toJSON() object {
	return object{
		"id":           d.id,
		"guid":         d.event.GUID,
		"event":        d.event.Name,
		"action":       d.event.Action,
		"status_code":  d.status,
		"delivered_at": d.at,
	}
}

// newEvent makes an event, or returns nil if the App would not get it. The hub must be locked.
func (i *Installation) newEvent(name, action, sender string, payload object) *Event {
	subscribed := slices.Contains(i.hub.events, name) || strings.HasPrefix(name, "installation")
	if !subscribed || i.state != active && name != "installation" {
		return nil
	}
	payload["sender"] = renderUser(sender)
	payload["installation"] = object{"id": i.ID}
	if action != "" {
		payload["action"] = action
	}
	return &Event{Name: name, Action: action, GUID: rand.Text(), Body: must(json.Marshal(payload)), hub: i.hub}
}

func (r *Repo) newEvent(name, action, sender string, payload object) *Event {
	if r.removedFromInstallation {
		return nil
	}
	repository := r.toJSON()
	if name == "push" {
		repository["pushed_at"] = r.hub.now().Unix() // a number, in this event only
	}
	payload["repository"] = repository
	return r.installation.newEvent(name, action, sender, payload)
}

// applyChange changes the hub under its lock, and then delivers the events that the change returns.
func (h *Hub) applyChange(change func() []*Event) {
	events := func() []*Event {
		defer h.lock()()
		return change()
	}()
	intercept := h.getBehaviour().Intercept
	for _, event := range events {
		if event != nil && (intercept == nil || !intercept(event)) {
			event.Send()
		}
	}
}

// applySingleEventChange is act for a change with one event.
func (h *Hub) applySingleEventChange(change func() *Event) {
	h.applyChange(func() []*Event { return []*Event{change()} })
}

// SignPayload returns the X-Hub-Signature-256 header for a body.
func SignPayload(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// Send delivers the event once, and returns the answer's status, or 0 if there was none.
func (e *Event) Send() int {
	url := e.hub.selectWebhookURL()
	if url == "" {
		return 0
	}
	req := must(http.NewRequestWithContext(context.Background(), http.MethodPost, url, bytes.NewReader(e.Body)))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-GitHub-Event", e.Name)
	req.Header.Set("X-GitHub-Delivery", e.GUID)
	req.Header.Set("X-Hub-Signature-256", SignPayload(WebhookSecret, e.Body))
	resp, err := e.hub.client.Do(req)
	if err != nil {
		e.RecordDelivery(0)
		return 0
	}
	_, _ = io.Copy(io.Discard, resp.Body)
	_ = resp.Body.Close()
	e.RecordDelivery(resp.StatusCode)
	return resp.StatusCode
}

func (h *Hub) selectWebhookURL() string {
	defer h.lock()()
	if len(h.webhookURLs) == 0 {
		return ""
	}
	return h.webhookURLs[len(h.deliveries)%len(h.webhookURLs)]
}

// RecordDelivery lists a delivery of the event that ended with that status, without making one.
func (e *Event) RecordDelivery(status int) {
	defer e.hub.lock()()
	e.hub.deliveries = append(
		e.hub.deliveries,
		delivery{id: e.hub.allocateID(), event: e, status: status, at: time.Now()},
	)
}
