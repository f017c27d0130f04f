package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/review"
)

// maxPendingRows is the number of subjects and evaluator parts that a SubjectWriter stores in one transaction.
const maxPendingRows = 500

// A SubjectWriter replaces the subjects of a repository's default branch. It writes only those that have changed. Up to
// maxPendingRows, that is atomic. A larger change takes several transactions, so that other writes do not wait for it.
type SubjectWriter struct {
	store *Store
	repo  int64
	// staleSubjects maps the id of each stored subject that was not added again to its digest.
	staleSubjects map[string]string
	staleParts    map[string]bool
	// addedIDs holds the ids of the subjects and parts that were added.
	addedIDs                 map[string]bool
	agentCount, subjectCount int

	pendingIDs                   []string
	summaries, details, newParts []columns
}

// NewSubjectWriter returns a writer for one repository. Only one may be in use for it at a time.
func (s *Store) NewSubjectWriter(ctx context.Context, repo int64) (*SubjectWriter, error) {
	w := &SubjectWriter{
		store:         s,
		repo:          repo,
		staleSubjects: map[string]string{},
		staleParts:    map[string]bool{},
		addedIDs:      map[string]bool{},
	}
	into := func(row *[2]string) columns { return columns{&row[0], &row[1]} }
	subjects, err := queryAll(ctx, s, into, `SELECT id, digest FROM agents WHERE repo_id = $1`, repo)
	if err != nil {
		return nil, err
	}
	for _, row := range subjects {
		w.staleSubjects[row[0]] = row[1]
	}
	digests, err := queryAll(ctx, s, scanValue[string], `SELECT id FROM access_parts WHERE repo_id = $1`, repo)
	for _, digest := range digests {
		w.staleParts[digest] = true
	}
	return w, err
}

// AddEvaluator adds the parts of an evaluator, and returns its key.
func (w *SubjectWriter) AddEvaluator(ctx context.Context, parts []provider.EncodedPart) (EvaluatorKey, error) {
	if len(w.pendingIDs)+len(w.newParts) >= maxPendingRows {
		if err := w.writeBatch(ctx); err != nil {
			return "", err
		}
	}
	for _, part := range parts {
		w.addPart(part)
	}
	return newEvaluatorKey(parts), nil
}

func (w *SubjectWriter) addPart(part provider.EncodedPart) {
	if !w.addedIDs[part.Digest] && !w.staleParts[part.Digest] {
		w.newParts = append(w.newParts, columns{part.Digest, w.repo, part.JSON})
	}
	w.addedIDs[part.Digest] = true
	delete(w.staleParts, part.Digest)
}

// AddSubject adds a subject, unless one with its id was added before. It returns the key of the subject's evaluator.
func (w *SubjectWriter) AddSubject(ctx context.Context, d *SubjectDetail) (EvaluatorKey, error) {
	evaluator, err := w.AddEvaluator(ctx, d.Evaluator)
	id := ComputeSubjectID(w.repo, d.Subject)
	if err != nil || w.addedIDs[id] {
		return evaluator, err
	}
	w.addedIDs[id] = true
	w.subjectCount++
	if d.Kind == model.KindAgent {
		w.agentCount++
	}
	detail, err := display.MarshalJSON(d)
	if err != nil {
		return "", err
	}
	digest := model.Digest(string(detail), string(evaluator))
	isUnchanged := w.staleSubjects[id] == digest
	delete(w.staleSubjects, id)
	if isUnchanged {
		return evaluator, nil
	}
	name, path := normalizeIndexText(d.Name), normalizeIndexText(d.Path)
	w.pendingIDs = append(w.pendingIDs, id)
	w.details = append(w.details, columns{id, w.repo, compressJSON(detail)})
	w.summaries = append(w.summaries, columns{
		id,
		w.repo,
		string(d.Provider),
		string(d.Kind),
		name,
		normalizeIndexText(d.Scope),
		path,
		strings.ToLower(strings.TrimSpace(name + " " + path + " " + string(d.Provider))),
		int(d.Capabilities),
		int(d.IndirectCapabilities),
		d.ComputeRank(),
		string(d.findWorstEffect().Risk()),
		d.computeVersion(),
		string(evaluator),
		review.CountFindings(d.Findings, model.SeverityError),
		review.CountFindings(d.Findings, model.SeverityWarning),
		digest,
	})
	return evaluator, nil
}

// writeBatch stores the pending rows before the last transaction.
func (w *SubjectWriter) writeBatch(ctx context.Context) error {
	return w.store.InTx(ctx, func(tx *Store) error {
		// The rows now match no commit, so after a failure the next job must not skip indexing.
		if err := tx.exec(ctx, `UPDATE repos SET indexed_print = '' WHERE id = $1`, w.repo); err != nil {
			return err
		}
		return w.writePending(ctx, tx)
	})
}

func (w *SubjectWriter) writePending(ctx context.Context, tx *Store) error {
	const summaryColumns = `id, repo_id, provider, kind, name, scope, path, search,
		capabilities, reaches, risk, risk_level, toolset, access, errors, warnings, digest`
	if err := w.deleteRows(ctx, tx, w.pendingIDs, "agents", "agent_details"); err != nil {
		return err
	}
	if err := tx.insertRows(ctx, "agents", summaryColumns, w.summaries); err != nil {
		return err
	}
	if err := tx.insertRows(ctx, "agent_details", "id, repo_id, detail", w.details); err != nil {
		return err
	}
	err := tx.insertRows(ctx, "access_parts", "id, repo_id, detail", w.newParts)
	w.pendingIDs, w.summaries, w.details, w.newParts = nil, nil, nil, nil
	return err
}

func (w *SubjectWriter) deleteRows(ctx context.Context, db *Store, ids []string, tables ...string) error {
	for batch := range slices.Chunk(ids, maxInClauseValues) {
		f := &whereClause{}
		f.where("repo_id + 0 = ?", w.repo) // the expression makes SQLite search by id
		whereIn(f, "id", batch)
		for _, table := range tables {
			if err := db.exec(ctx, `DELETE FROM `+table+f.String(), f.args...); err != nil {
				return err
			}
		}
	}
	return nil
}

// Commit stores index and the remaining subjects, and deletes those that were not added. It calls finish in the last
// transaction, with the number of subjects.
func (w *SubjectWriter) Commit(
	ctx context.Context, index *CallIndex, finish func(tx *Store, subjectCount int) error,
) error {
	encoded, err := encodeJSON(index)
	if err != nil {
		return err
	}
	indexDigest := model.Digest(encoded)
	w.addPart(provider.EncodedPart{Digest: indexDigest, JSON: encoded})

	w.pendingIDs = append(w.pendingIDs, slices.Sorted(maps.Keys(w.staleSubjects))...)
	for len(w.pendingIDs) > maxPendingRows {
		rest := w.pendingIDs[maxPendingRows:]
		w.pendingIDs = w.pendingIDs[:maxPendingRows]
		if err := w.writeBatch(ctx); err != nil {
			return err
		}
		w.pendingIDs = rest
	}
	err = w.store.InTx(ctx, func(tx *Store) error {
		const query = `UPDATE repos SET agents = $2, subjects = $3, call_index = $4 WHERE id = $1`
		if err := tx.exec(ctx, query, w.repo, w.agentCount, w.subjectCount, indexDigest); err != nil {
			return err
		}
		if err := w.writePending(ctx, tx); err != nil {
			return err
		}
		return finish(tx, w.subjectCount)
	})
	if err != nil {
		return err
	}
	return w.deleteRows(ctx, w.store, slices.Sorted(maps.Keys(w.staleParts)), "access_parts")
}
