package symbols

import "slices"

// A Script is a file with all that it loads, and the built-ins that it may call.
type Script struct {
	Files    []*File
	Builtins []*Symbol
}

// A search resolves names for one question.
type search struct {
	*Script
	// lineages counts the parents that it has looked for, since half-typed objects may inherit in a circle.
	lineages int
}

const maxLineages = 200

// visible lists what a name at an offset of a scope may mean, in the order in which the language looks.
func (s *search) visible(file *File, at *scope, offset int) (found []*Symbol) {
	inFunction := false // which may be called after the declarations around it have run
	for ; at != nil; at = at.outer {
		if at.owner != nil && at.owner.Kind == Object {
			found = append(found, s.members(at.owner)...)
			continue
		}
		for _, symbol := range slices.Backward(at.symbols) {
			if symbol.At.Start <= offset {
				found = append(found, symbol)
			}
		}
		for _, symbol := range at.symbols {
			if symbol.At.Start > offset && symbol.Kind != Macro && (inFunction || at.outer == nil) {
				found = append(found, symbol)
			}
		}
		inFunction = inFunction || at.owner != nil
	}
	for _, other := range s.Files {
		for _, symbol := range other.Symbols() {
			if other.Path != file.Path && symbol.Kind != Macro {
				found = append(found, symbol)
			}
		}
	}
	return append(found, s.Builtins...)
}

// members lists those of an object or of a variable's class, and then the inherited ones.
func (s *search) members(of *Symbol) (found []*Symbol) {
	if of == nil {
		return nil
	}
	if of.Kind == Object && of.body != nil {
		found = slices.Clone(of.body.symbols)
	}
	if len(of.class) == 0 || s.lineages == maxLineages {
		return found
	}
	s.lineages++
	around := of.outer
	if around.owner != nil && around.owner.Kind == Object { // its inherited members would lead back here
		around = &scope{outer: around.outer, symbols: around.symbols}
	}
	return append(found, s.members(s.resolve(of.File, around, of.At.Start, of.class))...)
}

// resolve gives what a dotted name means, or nil.
func (s *search) resolve(file *File, at *scope, offset int, path []string) *Symbol {
	var symbol *Symbol
	if path[0] == "this" {
		for ; at != nil && symbol == nil; at = at.outer {
			if at.owner != nil && at.owner.Kind == Object {
				symbol = at.owner
			}
		}
	} else {
		symbol = named(s.visible(file, at, offset), path[0])
	}
	for _, member := range path[1:] {
		symbol = named(s.members(symbol), member)
	}
	return symbol
}

// anyMembers lists the members of that name in all the objects of the script.
func (s *Script) anyMembers(name string) (found []*Symbol) {
	for _, file := range s.Files {
		for _, body := range file.scopes {
			member := named(body.symbols, name)
			if member != nil && body.owner != nil && body.owner.Kind == Object {
				found = append(found, member)
			}
		}
	}
	return found
}

func named(symbols []*Symbol, name string) *Symbol {
	i := slices.IndexFunc(symbols, func(s *Symbol) bool { return s.Name == name })
	if i < 0 {
		return nil
	}
	return symbols[i]
}

// nearest keeps the first symbol of each name.
func nearest(symbols []*Symbol) []*Symbol {
	seen := map[string]bool{}
	return slices.DeleteFunc(symbols, func(s *Symbol) bool {
		hidden := seen[s.Name]
		seen[s.Name] = true
		return hidden
	})
}
