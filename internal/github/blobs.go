package github

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/pool"

	"agentgate/internal/tree"
)

const (
	maxBatchSize  = 250
	maxBatchBytes = 4 << 20
	// maxGraphQLTextBytes is the size at which GraphQL truncates a blob's text.
	maxGraphQLTextBytes = 512_000
	// maxRESTBatchSize is the largest batch that falls back to REST after a 5xx. Larger ones are split.
	maxRESTBatchSize = 30
)

// A blobRequest is a tree entry and the destination of its content.
type blobRequest struct {
	tree.Entry
	result *tree.Blob
}

// newPool returns a pool that stops at its first error.
func newPool(ctx context.Context, size int) *pool.ContextPool {
	return pool.New().WithMaxGoroutines(size).WithContext(ctx).WithCancelOnError().WithFirstError()
}

// Read implements tree.Blobs. It batches through GraphQL, and falls back to REST for missing or corrupt blobs.
func (r *Repo) Read(ctx context.Context, entries []tree.Entry) ([]tree.Blob, error) {
	blobs := make([]tree.Blob, len(entries))
	var missing []blobRequest
	for i, entry := range entries {
		if entry.Size > tree.MaxFileSize {
			blobs[i].TooLarge = true
		} else if text, ok := r.host.cache.blobs.GetIfPresent(entry.ID); ok {
			blobs[i].Text = text
		} else {
			missing = append(missing, blobRequest{Entry: entry, result: &blobs[i]})
		}
	}
	readers := newPool(ctx, 4)
	for _, batch := range splitIntoBatches(missing) {
		readers.Go(func(ctx context.Context) error { return r.readBatch(ctx, batch) })
	}
	return blobs, readers.Wait()
}

func splitIntoBatches(requests []blobRequest) [][]blobRequest {
	var batches [][]blobRequest
	start := 0
	var size int64
	for i, request := range requests {
		size += request.Size
		end := i + 1
		if end-start == maxBatchSize || size > maxBatchBytes || end == len(requests) {
			batches = append(batches, requests[start:end])
			start = end
			size = 0
		}
	}
	return batches
}

func (r *Repo) readBatch(ctx context.Context, batch []blobRequest) error {
	texts, err := r.queryBlobs(ctx, batch)
	switch {
	case err == nil:
	case GetStatusCode(err) == 0:
		return err
	case isGraphQLUnavailable(err):
		r.host.graphQLUnavailable.Store(true)
	case GetStatusCode(err) >= 500 && len(batch) > maxRESTBatchSize:
		// GraphQL times out after 10 s, so a smaller batch may succeed.
		half := len(batch) / 2
		if err := r.readBatch(ctx, batch[:half]); err != nil {
			return err
		}
		return r.readBatch(ctx, batch[half:])
	}
	readers := newPool(ctx, 16)
	for i, request := range batch {
		if !r.storeIfValid(request, texts[formatBlobAlias(i)].Text) {
			readers.Go(func(ctx context.Context) error { return r.readBlob(ctx, request) })
		}
	}
	return readers.Wait()
}

// isGraphQLUnavailable reports whether a query failed because the server has no GraphQL API.
func isGraphQLUnavailable(err error) bool {
	callErr, ok := errors.AsType[*Error](err)
	unavailableStatuses := []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	return ok && callErr.Call != tokenCall && slices.Contains(unavailableStatuses, callErr.Status)
}

// storeIfValid sets the request's result and caches text, if text hashes to the blob's id.
func (r *Repo) storeIfValid(request blobRequest, text string) bool {
	if tree.ComputeBlobID(text) != request.ID {
		return false
	}
	if len(text) > tree.MaxFileSize {
		request.result.TooLarge = true
		return true
	}
	request.result.Text = text
	r.host.cache.blobs.Set(request.ID, text)
	return true
}

func (r *Repo) readBlob(ctx context.Context, request blobRequest) error {
	path := r.formatPath("/git/blobs/%s", escapePath(request.ID))
	text, err := r.fetchContent(ctx, path)
	if err != nil {
		return err
	}
	if !r.storeIfValid(request, text) {
		return &Error{Call: "GET /" + path, Status: http.StatusOK, Message: "the content does not match its id"}
	}
	return nil
}

type blobText struct {
	Text string `json:"text"`
}

func formatBlobAlias(i int) string { return fmt.Sprint("b", i) }

// queryBlobs returns the texts of a batch by alias. Some may be missing or corrupt.
func (r *Repo) queryBlobs(ctx context.Context, batch []blobRequest) (map[string]blobText, error) {
	var fields strings.Builder
	for i, request := range batch {
		if request.Size <= maxGraphQLTextBytes {
			fmt.Fprintf(&fields, "%s: object(oid: %q) { ... on Blob { text } }\n", formatBlobAlias(i), request.ID)
		}
	}
	if fields.Len() == 0 || r.host.graphQLUnavailable.Load() {
		return map[string]blobText{}, nil
	}
	return queryRepository[map[string]blobText](ctx, r, fields.String())
}

// queryRepository runs a GraphQL query for fields of the repository. Unresolved fields are zero.
func queryRepository[Fields any](ctx context.Context, r *Repo, fields string) (Fields, error) {
	type request struct {
		Query     string            `json:"query"`
		Variables map[string]string `json:"variables"`
	}
	type reply struct {
		Data struct {
			Repository Fields `json:"repository"`
		} `json:"data"`
	}
	answer, err := send[reply](markIdempotent(ctx), r.client, http.MethodPost, r.host.GraphQLURL, request{
		Query:     "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {\n" + fields + "} }",
		Variables: map[string]string{"owner": r.owner, "name": r.name},
	})
	return answer.Data.Repository, err
}

// isGraphQLRateLimit reports whether the body of a 200 response holds a rate limit error.
func isGraphQLRateLimit(body []byte) bool {
	if !bytes.Contains(body, []byte(`"RATE_LIMIT`)) {
		return false
	}
	type problem struct {
		Type string `json:"type"`
	}
	var response struct {
		Errors []problem `json:"errors"`
	}
	if json.Unmarshal(body, &response) != nil {
		return false
	}
	return slices.ContainsFunc(response.Errors, func(p problem) bool { return strings.HasPrefix(p.Type, "RATE_LIMIT") })
}
