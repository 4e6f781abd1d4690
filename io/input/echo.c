/* The settings, written back as an input. */
#include "io/input/keys.h"

#include <stdlib.h>
#include <string.h>

/* Multigrid values and extra masses are 0 where none were given, and then have no line. */
static bool is_unset(const Key *key, const Scope *scope, const Value *value)
{
    static const Value zero = {.text = ""};
    bool optional = scope->kind == BLOCK_EXTERNAL_INVERTER || key->domain->kind == VALUE_MASSES;
    return optional && memcmp(value, &zero, key->size) == 0;
}

static void echo_keys(FILE *out, const Settings *settings, const Scope *scope)
{
    for (const Key *key = input_blocks[scope->kind].keys; key->names; key++) {
        /* What lies beyond the Settings in the Draft has gone into other values. */
        if (key->size == 0 || key_offset(key, scope, 0) >= sizeof *settings)
            continue;
        for (int level = 0; level < key_values_in_force(key, scope, settings); level++) {
            Value value = {.text = ""};
            memcpy(&value, (const char *)settings + key_offset(key, scope, level), key->size);
            if (is_unset(key, scope, &value))
                continue;
            fprintf(out, "%s%s = ", scope->kind == BLOCK_GLOBAL ? "" : "  ", key_name(key, level).text);
            value_print(out, key->domain, &value, key->size);
            fputc('\n', out);
        }
    }
}

static void echo_block(FILE *out, const Settings *settings, const Scope *scope)
{
    char *body;
    size_t length;
    FILE *keys = text_stream(&body, &length);
    echo_keys(keys, settings, scope);
    fclose(keys);

    const Block *block = &input_blocks[scope->kind];
    if (length > 0 || block->capacity)
        fprintf(out, "\nBegin%s%s%s\n%sEnd%s\n", block->name, block->types ? " " : "",
                block->types ? scope_name(scope) : "", body, block->name);
    free(body);
}

char *settings_echo(const Settings *settings)
{
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    echo_keys(out, settings, &(Scope){.kind = BLOCK_GLOBAL});
    /* The QUDA block can state all that the blocks after it can. */
    for (BlockKind kind = BLOCK_GLOBAL + 1; kind <= BLOCK_EXTERNAL_INVERTER; kind++)
        for (int i = 0; i < scope_count(settings, kind); i++) {
            Scope scope = scope_at(settings, kind, i);
            echo_block(out, settings, &scope);
        }
    fclose(out);
    return text;
}
