"""What a program links and loads, and that it runs with the library of another release."""

import os
import re
import shutil
import subprocess

import pytest
from support.programs import BUILD_DIR, PROGRAM_DIR, SOURCE_DIR

LIBRARY_DIR = BUILD_DIR / "lib"
HEADERS = "".join(path.read_text() for path in SOURCE_DIR.glob("include/geowake/*.h"))
LATE = re.compile(r"lib(proj|archive|curl|microhttpd|gnutls)")

# These never grow, or are only lent by the library.
UNSIZED_STRUCTS = """
    gw_attribute gw_box gw_bytes gw_crs gw_cursor_progress gw_error gw_fence_event gw_geometry
    gw_ingest_input gw_items gw_news gw_pipelines gw_point gw_question_option gw_schema gw_text
"""

# Each struct is followed by bytes that the library must neither read nor write.
PROGRAM = r"""
#include <geowake/geowake.h>
#include <stdlib.h>

#define FENCED(type, name) \
    struct { type it; char after[512]; } name; \
    memset(&name, 0x55, sizeof name); \
    memset(&name.it, 0, sizeof name.it)
#define CHECK(call) if (call) return puts(err.message), 0

int main(int argc, char **argv)
{
    FENCED(gw_store_options, opening);
    FENCED(gw_ingest_options, loading);
    FENCED(gw_ingest_report, report);
    FENCED(gw_query, query);
    opening.it.data = "data";
    loading.it.type.name = "ships";
    loading.it.id = "name";
    query.it.id = "a";
    SET
    gw_store *store;
    gw_type *type;
    gw_view *view;
    gw_writer *writer;
    gw_error err;
    uint64_t count;
    CHECK(gw_store_open(&opening.it, &store, &err));
    CHECK(gw_ingest(store, &(gw_ingest_input){.name = "in.csv"}, 1, &loading.it, &report.it, &err));
    CHECK(gw_store_open_type(store, "ships", &type, &err));
    CHECK(gw_view_open_replay(type, NULL, &view, &err));
    CHECK(gw_view_count(view, &query.it, &count, &err));
    CHECK(gw_writer_open(type, &writer, &err) || gw_writer_delete(writer, "a", &err));
    for (size_t i = 0; i < sizeof report.after; i++)
        if (report.after[i] != 0x55) abort();
    printf("%d %d %d", (int)report.it.written, (int)count, (int)gw_writer_count(writer).taken);
}
"""


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), text=True, capture_output=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build(folder, source, include=SOURCE_DIR / "include"):
    (folder / "program.c").write_text(source)
    linking = [f"-L{LIBRARY_DIR}", "-lgeowake", f"-Wl,-rpath,{LIBRARY_DIR}"]
    run("cc", "-w", f"-I{include}", "program.c", "-o", "program", *linking, cwd=folder)
    return folder / "program"


def loaded_by(folder, *command):
    """The names of all shared libraries that it loads, early or late."""
    env = {"GEOWAKE_DATA": "data", "GEOWAKE_BROKERS": "", "LD_DEBUG_OUTPUT": str(folder / "ld")}
    run(*command, cwd=folder, env={**os.environ, **env, "LD_DEBUG": "files"})
    logs = "".join(path.read_text() for path in folder.glob("ld.*"))
    return set(re.findall(r"file=(?:\S*/)?(lib[\w+-]+)", logs))


def test_the_manuals_program_loads_only_the_core(tmp_path):
    program = build(tmp_path, (BUILD_DIR / "tests/example.c").read_text())
    loaded = loaded_by(tmp_path, program)
    assert {name for name in loaded if "geowake" in name} == {"libgeowake"}
    assert list(filter(LATE.match, loaded)) == []


@pytest.mark.parametrize(("options", "needs_proj"), [([], False), (["--crs", "EPSG:3857"], True)])
def test_the_command_loads_only_what_it_needs(tmp_path, options, needs_proj):
    (tmp_path / "in.csv").write_text("id,x,y\na,1,2\n")
    words = ["ingest", "ships", "in.csv", "--lon=x", "--lat=y", *options]
    late = list(filter(LATE.match, loaded_by(tmp_path, PROGRAM_DIR / "geowake", *words)))
    assert "libproj" in late if needs_proj else late == []


def test_one_library_name_builds_a_server_too(tmp_path):
    source = """
        #include <geowake/geowake.h>
        int main(void)
        {
            gw_store *store;
            gw_server *server;
            const gw_server_options options = {.listen = "127.0.0.1:0"};
            if (gw_store_open(NULL, &store, NULL) || gw_server_open(store, &options, &server, NULL))
                return 1;
            gw_server_close(server);
            gw_store_close(store);
        }
    """
    assert {"libgeowake-server", "libmicrohttpd"} <= loaded_by(tmp_path, build(tmp_path, source))


def run_with_headers(folder, change, setting=""):
    """Builds the program with headers that `change` has made those of another release."""
    include = shutil.copytree(SOURCE_DIR / "include", folder / "include")
    for header in include.glob("geowake/*.h"):
        header.write_text(change(header.read_text()))
    (folder / "in.csv").write_text("name,lon,lat\na,1,2\nb,3,4\n")
    program = build(folder, PROGRAM.replace("SET", setting), include)
    return run(program, cwd=folder, env={**os.environ, "GEOWAKE_BROKERS": ""})


LAST_FIELDS = {
    "gw_store_options": "data",
    "gw_type_options": "spec",
    "gw_ingest_options": "id",
    "gw_ingest_report": "written",
    "gw_query": "id",
    "gw_writer_counts": "taken",
}


def test_a_program_with_shorter_structs_runs(tmp_path):
    cut = []

    def shorten(text):
        for name, field in LAST_FIELDS.items():
            text, count = re.subn(
                rf"(\b{field};)(?:(?!\n\}}).)*(\n\}} {name};)", r"\1\2", text, flags=re.S
            )
            cut.extend([name] * count)
        return text

    assert run_with_headers(tmp_path, shorten) == "2 1 1"
    assert sorted(cut) == sorted(LAST_FIELDS)


@pytest.mark.parametrize(
    ("field", "refused"),
    [
        (None, None),
        ("opening.it", "gw_store_options"),
        ("loading.it", "gw_ingest_options"),
        ("loading.it.type", "gw_type_options"),
        ("query.it", "gw_query"),
    ],
)
def test_a_program_with_longer_structs_runs_unless_it_sets_an_unknown_field(
    tmp_path, field, refused
):
    def lengthen(text):
        return re.sub(rf"\}} ({'|'.join(LAST_FIELDS)});", r"int64_t later;\g<0>", text)

    printed = run_with_headers(tmp_path, lengthen, f"{field}.later = 1;" if field else "")
    assert printed.startswith(f"{refused} has a field set that" if refused else "2 1 1")


def test_every_call_with_a_struct_that_can_grow_passes_its_size():
    growing = set(re.findall(r"^(?:typedef struct .*)?\} (gw_\w+);", HEADERS, re.M))
    growing -= set(re.findall(r"typedef enum \{[^}]*\} (gw_\w+);", HEADERS))
    growing -= set(re.findall(r" reserved\[[^}]*\} (gw_\w+);", HEADERS))
    growing -= set(UNSIZED_STRUCTS.split())
    unsized = [
        name
        for whole, name in re.findall(r"^GW_API ([^(]*?(gw_\w+)\([^;]*;)", HEADERS, re.M)
        if growing & set(re.findall(r"\w+", whole))
        and not name.endswith("_sized")
        and f"#define {name}(" not in HEADERS
    ]
    assert unsized == [] and "gw_store_options" in growing


@pytest.mark.parametrize(
    ("header", "is_allowed"),
    [
        ('"base/text.h"', True),
        ('"store/cursor.h"', True),
        ('"store/view.h"', False),
        ("<store/view.h>", False),
        ('"base/../store/view.h"', False),
    ],
)
def test_a_layer_may_include_only_what_it_names(tmp_path, header, is_allowed):
    for name in ["base/text.h", "store/cursor.h", "store/view.h", "http/deep/file.c"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#include {header}\n")
    script = shutil.copy(SOURCE_DIR / "src/check_layer.cmake", tmp_path)
    command = ["cmake", "-DLAYER=http", "-DUSES=base;store/cursor.h", "-P", script]
    result = subprocess.run(command, text=True, capture_output=True)
    assert (result.returncode == 0) == is_allowed
    assert ("src/http/deep/file.c: error" in result.stderr) != is_allowed


def test_the_store_leaves_sql_to_the_layers_below():
    def with_sql(folder):
        files = SOURCE_DIR.glob(f"src/{folder}/*.[ch]")
        return [f.name for f in files if re.search(r"gw_db_(prepare|query|run)", f.read_text())]

    assert with_sql("store") == [] != with_sql("history")
