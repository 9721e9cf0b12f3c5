"""Request bodies with markup in every field that takes text, built from the API's own request shapes."""

from rest_framework import serializers

from approvals.api import fields

# It breaks out at once, since lists show only the start of a text. `.invalid` is nobody's domain.
MARKUP = (
    '\u202e"\'><x-planted>{{7|add:5800}}</textarea></script><img src=x onerror=planted=1>" data-planted="'
    "\r\nBcc: a@planted.invalid [a](//planted.invalid) *b* `c` <!channel> <@U1> <at>d</at> {%debug%}{0}\u2066"
)
_PLAIN = (
    serializers.IntegerField,
    serializers.FloatField,
    fields.Flag,
    fields.Time,
    fields.Choice,
    serializers.RegexField,
)


class Planter:
    """`texts` holds what went into each field, which starts with a label of its own."""

    def __init__(self):
        self.texts = {}
        self.shapes = set()

    def text(self, shape, name):
        return self.texts.setdefault((shape, name), f"F{len(self.texts):03}{MARKUP}")

    def body(self, shape, **given):
        """`given` is for fields that take no text, or must name something real. `...` leaves one out."""
        self.shapes.add(shape)
        planted = {
            name: self._value(shape, name, field)
            for name, field in shape().fields.items()
            if name not in given and not isinstance(field, _PLAIN)
        }
        return {name: value for name, value in {**planted, **given}.items() if value is not ...}

    def unplanted(self):
        every = ((shape, name, field) for shape in self.shapes for name, field in shape().fields.items())
        return {
            f"{shape.__name__}.{name}"
            for shape, name, field in every
            if (shape, name) not in self.texts and not isinstance(field, (*_PLAIN, serializers.BaseSerializer))
        }

    def _value(self, shape, name, field):
        if isinstance(field, serializers.ListSerializer):
            return [self.body(type(field.child))]
        if isinstance(field, serializers.Serializer):
            return self.body(type(field))
        text = self.text(shape, name)
        match field:
            case fields.Text():
                return text
            case fields.Names():
                return [text]
            case fields.Flags():
                return {text: False}
            case fields.Plan():
                return [text, {text: text}]
            case fields.Json() | fields.JsonObject():
                return {text: text, "nested": [{text: text}]}
        raise AssertionError(f"Say how to plant markup in {shape.__name__}.{name}.")
