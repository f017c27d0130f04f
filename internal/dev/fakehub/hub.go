// Package fakehub is a stand-in for GitHub, for tests, benchmarks and the demo. It is backed by a real git
// repository, and is as strict as GitHub is documented to be: it checks the App's JWT and tokens, and enforces the
// limits on what is sent.
//
// Its Go methods do what people do on the website. They panic if git fails, for example on a merge conflict.
package fakehub

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// The App's registration.
const (
	AppID         = 4242
	Slug          = "agentgate"
	BotLogin      = Slug + "[bot]"
	WebhookSecret = "stand-in webhook secret"
	ClientID      = "stand-in-client"
	ClientSecret  = "stand-in-client-secret"
)

// The accounts through which GitHub itself acts.
const (
	ActionsLogin    = "github-actions[bot]"
	MergeQueueLogin = "github-merge-queue[bot]"
	WebFlowLogin    = "web-flow" // commits what is merged on the website

	actionsAppID = 15368
)

var appKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

// GetPrivateKey returns the App's key as GitHub hands it out.
func GetPrivateKey() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())})
}

// Behaviour is how the hub differs from a quick and healthy github.com.
type Behaviour struct {
	Latency     time.Duration
	NoGraphQL   bool
	MaxTree     int // entries in one listing; 100,000 if 0
	HourlyLimit int // calls for each installation; no limit if 0
	// DiffTooLarge is the status of a comparison's first page, which contains the diff: 422, 500, 503 or 504.
	DiffTooLarge int
	// DataResidency makes the hub a GHE.com tenant, where the address of an App's page includes its owner.
	DataResidency bool

	// ReadLag is how long the API goes on showing a pull request, its comments or a branch as they were before a
	// person changed them. It applies to the changes that are made while it is set. CatchUp ends it early.
	ReadLag time.Duration
	// MergeLag is the same for commits/{sha}/pulls, which is empty for a while after a merge.
	MergeLag time.Duration
	// Backdate makes what people do seem to have happened that long ago.
	Backdate time.Duration

	// Fault chooses how a call fails, if it does.
	Fault func(*http.Request) Fault
	// Validate checks a call against GitHub's description of its API.
	Validate func(*http.Request) error
	// Intercept takes over the delivery of an event by returning true.
	Intercept func(*Event) bool
}

// Hub is one GitHub with one App.
type Hub struct {
	APIURL, WebURL string

	git      *objectStore
	api, web *httptest.Server
	client   *http.Client

	mu            sync.Mutex
	behaviour     Behaviour
	lagEpoch      int
	lastID        int64
	webhookURLs   []string
	permissions   map[string]string
	events        []string
	installations []*Installation
	repos         map[string]*Repo // by every name that each has had
	tokens        map[string]*token
	codes         map[string]oneTimeCode
	outsiders     []string
	browserLogin  string
	setupURL      string
	deliveries    []delivery
	calls         []Call
	violations    []string
}

// New starts a hub on loopback, with its git objects in dir.
func New(dir string) *Hub {
	h := &Hub{
		git:    newObjectStore(dir),
		lastID: 1000,
		client: &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 64}},
		repos:  map[string]*Repo{},
		tokens: map[string]*token{},
		codes:  map[string]oneTimeCode{},
	}
	h.api = httptest.NewServer(h.newAPIHandler())
	h.web = httptest.NewServer(h.newWebHandler())
	h.APIURL = h.api.URL
	h.WebURL = h.web.URL
	return h
}

// Close stops the hub.
func (h *Hub) Close() {
	h.client.CloseIdleConnections()
	h.api.CloseClientConnections()
	h.api.Close()
	h.web.Close()
}

// RegisterApp sets what the App may do and which events it gets, as its manifest would.
func (h *Hub) RegisterApp(permissions map[string]string, events []string) {
	defer h.lock()()
	h.permissions = permissions
	h.events = events
}

// SetWebhookURLs sets where events go. With several addresses, each event goes to one of them.
func (h *Hub) SetWebhookURLs(urls ...string) {
	defer h.lock()()
	h.webhookURLs = urls
}

// Configure changes the hub's behaviour.
func (h *Hub) Configure(change func(*Behaviour)) {
	defer h.lock()()
	change(&h.behaviour)
}

func (h *Hub) getBehaviour() Behaviour {
	defer h.lock()()
	return h.behaviour
}

// Call is one request to the API.
type Call struct {
	Method, Path string
	Start, End   time.Time
}

// TakeCalls returns the calls since it was last called.
func (h *Hub) TakeCalls() []Call {
	defer h.lock()()
	calls := h.calls
	h.calls = nil
	return calls
}

// CountRoundTrips returns the longest chain of calls in which each began after the one before had ended.
func CountRoundTrips(calls []Call) int {
	byEnd := slices.SortedFunc(slices.Values(calls), func(a, b Call) int { return a.End.Compare(b.End) })
	depth := 0
	var lastEnd time.Time
	for _, call := range byEnd {
		if !call.Start.Before(lastEnd) {
			depth++
			lastEnd = call.End
		}
	}
	return depth
}

// Violations returns the calls that broke one of GitHub's rules.
func (h *Hub) Violations() []string {
	defer h.lock()()
	return slices.Clone(h.violations)
}

// A lag hides a change from the API for a while. The zero value hides nothing.
type lag struct {
	until time.Time
	epoch int
}

func (h *Hub) newLag(length time.Duration) lag {
	return lag{until: time.Now().Add(length), epoch: h.lagEpoch}
}

func (h *Hub) isLagging(l lag) bool { return l.epoch == h.lagEpoch && time.Now().Before(l.until) }

// EndLag makes the API show every change that has been made so far.
func (h *Hub) EndLag() {
	defer h.lock()()
	h.lagEpoch++
}

// lock is for `defer h.lock()()`.
func (h *Hub) lock() (unlock func()) {
	h.mu.Lock()
	return h.mu.Unlock
}

func (h *Hub) allocateID() int64 {
	h.lastID++
	return h.lastID
}

// now needs the hub locked.
func (h *Hub) now() time.Time { return h.behaviour.now() }

// now is rounded down to a whole second, as GitHub's times are.
func (b Behaviour) now() time.Time { return time.Now().Add(-b.Backdate).UTC().Truncate(time.Second) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("fakehub: %w", err))
	}
	return value
}

// filter returns the items for which keep is true, in a new slice.
func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
