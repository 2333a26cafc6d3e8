ifeq ($(filter oneshell,$(.FEATURES)),)
$(error GNU Make $(MAKE_VERSION) is too old: this needs 3.82 or later. On a Mac, run `brew install make` and use gmake)
endif

PYTHON ?= python$(shell cat .python-version)
# Blender's bpy runs on Python 3.13 only, so it has an environment of its own. pyenv offers only the version it is told.
BLENDER_PYTHON ?= PYENV_VERSION=3.13 python3.13
BIN := $(CURDIR)/.venv/bin
BPY := bpy==5.3.1
OPEN3D_LIBRARIES := libusb-1.0-0 libegl1 libgl1
BLENDER_LIBRARIES := libgl1 libsm6 libx11-6 libxext6 libxfixes3 libxi6 libxkbcommon0 libxrender1
TEST_TOOLS := fonts-noto-core chromium # to draw Hindi, and to try the page
PEERS := g++ libpcl-dev r-cran-bayesm libopenblas0-pthread # for the benchmark only
WHEEL_MODELS := gsem bayes

export WORDGROUND_BLENDER_PYTHON ?= $(CURDIR)/.venv-blender/bin/python

.PHONY: demo test lint bench wheel-check lock install install-blender
.ONESHELL:
.SHELLFLAGS := -ec

# Answer requests with no training; then train on generated scenes, and answer them again.
demo: install
	@out=checkpoints/demo-$$(date +%Y%m%d-%H%M%S)
	"$(BIN)/wordground" download base
	"$(BIN)/python" examples/demo.py base $$out/base.png
	"$(BIN)/wordground" train data.scenes=80 out=$$out/run
	"$(BIN)/python" examples/demo.py $$out/run/model.ckpt $$out/trained.png

test: install install-blender .venv/gensim-installed
	@($(call install-missing,$(TEST_TOOLS)))
	OMP_NUM_THREADS=1 "$(BIN)/pytest" --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

# Time the product beside its peers. ARGS="clouds backbone" runs only those; benchmarks/README.md explains FRAMES.
bench: install
	@($(call install-missing,$(PEERS)))
	"$(BIN)/python" benchmarks/bench.py $(ARGS)

# A new user's first run: install the wheel outside the checkout, and train and answer from there with empty caches.
# The dependencies are borrowed from .venv.
wheel-check: install
	@scratch=$$(mktemp -d)
	trap 'rm -rf "$$scratch"' EXIT
	"$(BIN)/python" -m build --wheel --outdir "$$scratch" . >/dev/null
	cd "$$scratch"
	"$(BIN)/python" -m venv --without-pip env
	"$(BIN)/pip" --python env install --quiet --no-deps ./*.whl
	packages='import sysconfig; print(sysconfig.get_path("purelib"))'
	"$(BIN)/python" -c "$$packages" >"$$(env/bin/python -c "$$packages")/dependencies.pth"
	export WORDGROUND_CACHE="$$scratch/cache" HF_HUB_CACHE="$$scratch/hub"
	env/bin/wordground render scenes --scenes 12
	for model in $(WHEEL_MODELS); do
	  env/bin/wordground train model=$$model data=folder data.root=scenes data.test_fraction=0.25 out=$$model
	done
	for model in base $(WHEEL_MODELS:=/model.ckpt); do
	  env/bin/wordground find $$model scenes/scene0000/view.png "the thing on the blue barrel" --json | tee answer
	  grep -q '"status": "found", "object": 1,' answer
	done

# Pin the newest versions that pyproject.toml allows.
lock: .venv/bin/pip
	@report=$$("$(BIN)/pip" install --quiet --dry-run --ignore-installed --report - '.[dev]')
	printf '%s' "$$report" | "$(BIN)/python" -c '
	import json, sys
	packages = {one["metadata"]["name"].lower(): one["metadata"]["version"] for one in json.load(sys.stdin)["install"]}
	del packages["wordground"]
	print("# The development environment. Written by `make lock`.")
	print(*(name + "==" + version.partition("+")[0] for name, version in sorted(packages.items())), sep="\n")
	' >requirements.lock

install: .venv/installed
	@$(call install-missing,$(OPEN3D_LIBRARIES))

install-blender: .venv-blender/installed
	@$(call install-missing,$(BLENDER_LIBRARIES))

.venv/bin/pip:
	$(PYTHON) -m venv .venv

# As constraints, the pins leave pyproject.toml to choose the packages that differ between platforms.
.venv/installed: pyproject.toml requirements.lock | .venv/bin/pip
	"$(BIN)/pip" install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

.venv/gensim-installed: scripts/install_gensim.py | .venv/installed
	@($(call install-missing,g++))
	"$(BIN)/python" scripts/install_gensim.py
	touch $@

.venv-blender/installed:
	$(BLENDER_PYTHON) -m venv .venv-blender
	.venv-blender/bin/pip install --quiet $(BPY)
	touch $@

# On Debian and its relatives, install those of the packages $(1) that are missing.
define install-missing
command -v dpkg-query >/dev/null || exit 0
missing=
for name in $(1); do
  dpkg-query --show --showformat='$${db:Status-Status}\n' $$name 2>/dev/null | grep -qx installed || missing="$$missing $$name"
done
[ -n "$$missing" ] || exit 0
[ "$$(id -u)" = 0 ] || as_root=sudo
$$as_root apt-get update -qq
$$as_root apt-get install -qq --yes --no-install-recommends $$missing
endef
