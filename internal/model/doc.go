// Package model defines the provider-independent types of a review: subjects, grants, changes, findings, decisions
// and their positions. It imports no other package of this module.
package model
