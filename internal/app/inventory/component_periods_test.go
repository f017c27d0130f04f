package inventory

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentgate/internal/app/store"
	"agentgate/internal/model"
)

// periodTable imitates store.Store.UpdateComponents.
type periodTable []store.ComponentRecord

func (p *periodTable) update(since time.Time, update func([]store.ComponentRecord) []store.ComponentRecord) {
	stored := slices.DeleteFunc(slices.Clone(*p), func(record store.ComponentRecord) bool {
		return !record.IsPresent() && record.Removed.At.Before(since)
	})
	for _, record := range update(stored) {
		if index, err := strconv.Atoi(record.ID); err == nil {
			(*p)[index] = record
			continue
		}
		record.ID = strconv.Itoa(len(*p))
		*p = append(*p, record)
	}
}

func TestPeriodsEqualTheHistoryHoweverFarTheLedgerLags(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each commit has one version of a package, or none for 0.
		versions := append([]int{0}, rapid.SliceOfN(rapid.IntRange(0, 2), 1, 12).Draw(t, "versions")...)
		getTime := func(commit int) time.Time { return time.Unix(1e9+int64(commit), 0) }
		listRecords := func(commit int) []store.ComponentRecord {
			name := strconv.Itoa(versions[commit])
			return []store.ComponentRecord{{Identity: name, Component: model.Component{Name: name}}}[:min(versions[commit], 1)]
		}
		var table periodTable
		recorded := 0
		for head := 1; head < len(versions); head++ {
			isLast := head == len(versions)-1
			if !isLast && rapid.Bool().Draw(t, "skips indexing") {
				continue
			}
			now := getTime(head).Add(time.Millisecond)
			table.update(now, func(stored []store.ComponentRecord) []store.ComponentRecord {
				return reconcileComponents(stored, listRecords(head), now)
			})
			if !isLast && rapid.Bool().Draw(t, "skips the ledger") {
				continue
			}
			for ; recorded < head; recorded++ {
				before, after := listRecords(recorded), listRecords(recorded+1)
				change := store.ComponentChange{At: getTime(recorded + 1), SHA: strconv.Itoa(recorded + 1)}
				for range rapid.IntRange(1, 2).Draw(t, "attempts") {
					table.update(
						change.At.Add(-maxClockSkew),
						func(stored []store.ComponentRecord) []store.ComponentRecord {
							added, removed := subtractComponents(after, before), subtractComponents(before, after)
							return applyComponentChange(stored, added, removed, change, now)
						},
					)
				}
			}
		}

		var actual, expected []string
		for _, record := range table {
			actual = append(
				actual,
				fmt.Sprint(record.Identity, " ", record.Added.SHA, "-", record.Removed.SHA, record.IsPresent()),
			)
		}
		for start, version := range versions {
			if version == 0 || versions[start-1] == version {
				continue
			}
			end := ""
			if length := slices.IndexFunc(
				versions[start:],
				func(other int) bool { return other != version },
			); length > 0 {
				end = strconv.Itoa(start + length)
			}
			expected = append(expected, fmt.Sprint(version, " ", start, "-", end, end == ""))
		}
		slices.Sort(actual)
		slices.Sort(expected)
		if !slices.Equal(actual, expected) {
			t.Fatalf("the periods are %v, expected %v", actual, expected)
		}
	})
}
