package upgrade

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// A comparison is what is known of how one version became another. It depends on
// no process, so all that move between the two share it. The new version's lock guards it.
type comparison struct {
	old, new *Version
	// renamed gives the new name of each top-level function that has only been renamed.
	renamed map[string]string
	// changed holds the global variables that only one of the versions has.
	changed map[string]bool
	// deedPrints are the fingerprints under which steps of different functions are compared.
	deedPrints *fingerprinter

	pairs        map[[2]*function]*pair
	counterparts map[*function]*function
	routes       map[routeKey]*route
	closures     map[[2]*function][]variableRoute
	forks        map[vm.Place]movedFork
	globals      *globalChanges
}

// maxComparisons bounds the older versions that a version keeps alive.
const maxComparisons = 16

// compareWith gives the comparison of an older version with v. The caller holds v's lock.
func (v *Version) compareWith(old *Version) *comparison {
	if c := v.comparisons[old]; c != nil {
		return c
	}
	if v.comparisons == nil || len(v.comparisons) == maxComparisons {
		v.comparisons = map[*Version]*comparison{}
	}
	c := &comparison{
		old: old, new: v, changed: map[string]bool{},
		pairs: map[[2]*function]*pair{}, counterparts: map[*function]*function{},
		routes: map[routeKey]*route{}, closures: map[[2]*function][]variableRoute{}, forks: map[vm.Place]movedFork{},
	}
	before, after := old.declared(bytecode.GlobalVar), v.declared(bytecode.GlobalVar)
	for _, name := range slices.Concat(missingFrom(after, before), missingFrom(before, after)) {
		c.changed[name] = true
	}
	c.renamed = renamedFunctions(old, v)
	c.deedPrints = newFingerprinter(func(name string) string {
		isFunction := old.topFunctions()[name] != nil || v.topFunctions()[name] != nil
		if !isFunction && old.top().uses().declares(name) != v.top().uses().declares(name) {
			return anyName
		}
		return cmp.Or(c.renamed[name], name)
	})
	v.comparisons[old] = c
	return c
}

// declared gives the last top-level declaration of each name, if it is of that kind.
func (v *Version) declared(kind bytecode.GlobalKind) map[string]bytecode.Global {
	return v.globalsByKind[kind]
}

func groupGlobals(unit *bytecode.Unit) map[bytecode.GlobalKind]map[string]bytecode.Global {
	byKind := map[bytecode.GlobalKind]map[string]bytecode.Global{}
	for name, g := range vm.Declarations(unit) {
		if byKind[g.Kind] == nil {
			byKind[g.Kind] = map[string]bytecode.Global{}
		}
		byKind[g.Kind][name] = g
	}
	return byKind
}

// missingFrom gives, in order, the names of have that other lacks.
func missingFrom[V any](other, have map[string]V) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(have)), func(name string) bool {
		_, found := other[name]
		return found
	})
}

// renamedFunctions pairs each function that is gone with the one new function that has its body.
func renamedFunctions(old, new *Version) map[string]string {
	before, after := old.declared(bytecode.GlobalFunc), new.declared(bytecode.GlobalFunc)
	gone, added := missingFrom(after, before), missingFrom(before, after)
	prints := newFingerprinter(func(name string) string {
		_, was := before[name]
		if _, is := after[name]; was != is {
			return anyName
		}
		return name
	})
	return pairUp(gone, added,
		func(name string) fingerprint { return prints.whole(old.functions[before[name].Func].Node) },
		func(name string) fingerprint { return prints.whole(new.functions[after[name].Func].Node) })
}

// pairUp pairs an old item with a new one if the two have a fingerprint that no other has.
func pairUp[T comparable](old, new []T, oldPrint, newPrint func(T) fingerprint) map[T]T {
	before, after, pairs := groupBy(old, oldPrint), groupBy(new, newPrint), map[T]T{}
	for sum, items := range before {
		if len(items) == 1 && len(after[sum]) == 1 {
			pairs[items[0]] = after[sum][0]
		}
	}
	return pairs
}

func groupBy[T any, K comparable](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

// anyName is the word for all the variables that only one of two versions has, so
// that a statement is still recognised after one of its variables was renamed.
const anyName = "?"

// fingerprinter gives the fingerprints under which two pieces of code are compared.
func (c *comparison) fingerprinter(old, new uses) *fingerprinter {
	return newFingerprinter(func(name string) string {
		if renamed, ok := c.renamed[name]; ok {
			return renamed
		}
		if c.changed[name] || old.declares(name) != new.declares(name) {
			return anyName
		}
		return name
	})
}

// pair gives the comparison of two functions.
func (c *comparison) pair(old, new *function) *pair {
	key := [2]*function{old, new}
	if c.pairs[key] == nil {
		prints := c.fingerprinter(nil, nil) // the top level's uses hold the variables of all functions
		if old.outer != nil {
			prints = c.fingerprinter(old.uses(), new.uses())
		}
		c.pairs[key] = newPair(old, new, prints)
	}
	return c.pairs[key]
}

// counterpart gives the function that old has become, or nil.
func (c *comparison) counterpart(old *function) *function {
	if old.outer == nil {
		return c.new.top()
	}
	if found, known := c.counterparts[old]; known {
		return found
	}
	var found *function
	if outer := c.counterpart(old.outer); outer != nil {
		p := c.pair(old.outer, outer)
		definition := p.old.body().byNode[old.Node]
		if matches := p.match(definition); len(matches) == 1 {
			found = c.new.byNode[matches[0].node]
			if found.Code.Name != old.Code.Name && p.new.id(matches[0]) != p.old.id(definition) {
				found = nil // with another name and another body, it is another function
			}
		}
	}
	c.counterparts[old] = found
	return found
}
