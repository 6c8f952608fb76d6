package ansible

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/jsonvalue"
	"virtgo.kubevirt/internal/textfile"
)

// coerce converts a value to the option's type as a Python module would. It may
// reuse the value's lists. Its errors never quote the value, which may be a secret.
func (o *Option) coerce(value any, at location) (any, error) {
	convert := o.coerceItem
	if o.Type == TypeList {
		convert = toList
	}
	converted, err := convert(value)
	if err != nil {
		return nil, fmt.Errorf("argument '%s' is of type %s%s and we were unable to convert to %s: %w",
			o.Name, pythonType(value), at.foundIn(), o.Type, err)
	}
	if o.Type != TypeList {
		return converted, nil
	}
	items := converted.([]any)
	for i, item := range items {
		if items[i], err = o.coerceItem(item); err != nil {
			return nil, fmt.Errorf("Elements value for option '%s'%s is of type %s and we were unable to convert to %s: item %d: %w",
				o.Name, at.foundIn(), pythonType(item), o.Elements, i+1, err)
		}
	}
	return items, nil
}

func (o *Option) coerceItem(value any) (any, error) {
	wanted := o.itemType()
	if value == nil && wanted != TypeRaw {
		return nil, errors.New("it is null")
	}
	switch wanted {
	case TypeStr:
		return pythonStr(value), nil
	case TypePath:
		return textfile.ExpandPath(pythonStr(value)), nil
	case TypeBool:
		return toBool(value)
	case TypeInt:
		return toInt(value)
	case TypeFloat:
		return toFloat(value)
	case TypeDict:
		return toDict(value)
	default:
		return value, nil
	}
}

// choose checks a coerced value against the option's choices.
func (o *Option) choose(value any, at location) (any, error) {
	if o.Choices == nil {
		return value, nil
	}
	if items, isList := value.([]any); isList {
		strays := slices.DeleteFunc(slices.Clone(items), o.isChoice)
		if len(strays) > 0 {
			return nil, fmt.Errorf("value of %s must be one or more of: %s. Got no match for: %s%s",
				o.Name, joinValues(o.Choices), joinValues(strays), at.foundIn())
		}
		return value, nil
	}
	if o.isChoice(value) {
		return value, nil
	}
	// YAML reads a bare `off` as false, which became "False": find the word that was typed.
	if value == "True" || value == "False" {
		meant := slices.DeleteFunc(slices.Clone(o.Choices), func(choice any) bool {
			truth, err := toBool(choice)
			return err != nil || truth != (value == "True")
		})
		if len(meant) == 1 {
			return meant[0], nil
		}
	}
	return nil, fmt.Errorf("value of %s must be one of: %s, got: %s%s",
		o.Name, joinValues(o.Choices), pythonStr(value), at.foundIn())
}

func (o *Option) isChoice(value any) bool {
	return slices.Contains(o.Choices, value)
}

func joinValues(values []any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = pythonStr(value)
	}
	return strings.Join(texts, ", ")
}

func toBool(value any) (bool, error) {
	if truth, ok := jsonvalue.Bool(value); ok {
		return truth, nil
	}
	return false, errors.New("it is not a valid boolean: write true or false")
}

func toInt(value any) (int64, error) {
	float, err := toFloat(value)
	if err != nil {
		return 0, errors.New("it is not a whole number")
	}
	// A float64 would round a long integer, and a long fraction down to none.
	exact := new(big.Rat).SetFloat64(float)
	switch value := value.(type) {
	case int64:
		exact.SetInt64(value)
	case string:
		mantissa, _, _ := strings.Cut(strings.ToLower(value), "e")
		if float != 0 {
			exact.SetString(decimalText(value))
		} else if strings.ContainsAny(mantissa, "123456789") {
			return 0, errors.New("it is not a whole number")
		}
	}
	if !exact.IsInt() {
		return 0, errors.New("it is not a whole number")
	}
	if !exact.Num().IsInt64() {
		return 0, errors.New("it does not fit in 64 bits")
	}
	return exact.Num().Int64(), nil
}

func toFloat(value any) (float64, error) {
	switch value := value.(type) {
	case float64:
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			return value, nil
		}
	case int64:
		return float64(value), nil
	case bool:
		if value {
			return 1, nil
		}
		return 0, nil
	case string:
		if float, err := strconv.ParseFloat(decimalText(value), 64); err == nil {
			return float, nil
		}
	}
	return 0, errors.New("it is not a number")
}

// decimalText strips a number as Python does. It is empty for the forms that
// only Go would read, and for a text too long to be meant as a number.
func decimalText(text string) string {
	const longest = 400
	text = strings.ReplaceAll(strings.TrimSpace(text), "_", "")
	if len(text) > longest || strings.Trim(text, "0123456789+-.eE") != "" {
		return ""
	}
	return text
}

func toList(value any) (any, error) {
	switch value := value.(type) {
	case []any:
		return value, nil
	case string:
		return jsonvalue.Copy(strings.Split(value, ",")), nil
	case bool, int64, float64:
		return []any{pythonStr(value)}, nil
	}
	return nil, errors.New("write a list, with a dash before each item")
}

func toDict(value any) (map[string]any, error) {
	switch value := value.(type) {
	case map[string]any:
		return value, nil
	case string:
		if !strings.HasPrefix(value, "{") {
			return parseKeyValues(value)
		}
		if dict, err := parseJSONObject([]byte(value)); err == nil {
			return dict, nil
		}
		dict, err := parseDictLiteral(value)
		if err != nil {
			return nil, fmt.Errorf("unable to evaluate string as dictionary: %w", err)
		}
		return dict, nil
	}
	return nil, errors.New("write a mapping of keys to values")
}
