#!/usr/bin/env bash
# What the three English-German recipes share: the corpora as Maruf, Martins and Haffari (2019) published them.
# shellcheck source=examples/recipes/pipeline.sh
source "$(dirname "${BASH_SOURCE[0]}")/pipeline.sh"

source_lang=en
target_lang=de
declare -A published_as=([ted]=IWSLT2017 [news]=NC-2016 [europarl]=Europarl7)

download() {
  local repository=${REPOSITORY:-https://github.com/sameenmaruf/selective-attn} split language file archive
  local folder=$data/repository/data/${published_as[$corpus]}
  rm -rf "$data/repository"
  git clone --quiet --depth 1 "$repository" "$data/repository"
  for archive in "$folder"/*.zip; do
    [[ -f $archive ]] && python -m zipfile -e "$archive" "$folder"
  done
  for split in dev test train; do
    for language in en de; do
      [[ -f $data/$corpus.$split.$language ]] && continue
      file=$(find "$folder" -name "concatenated_en2de_${split}_$language.txt" -print -quit)
      [[ $file ]] || fail "the repository has no $split set for $corpus; $data/repository/data/readme.txt says where to get it." \
        "Save it as $data/$corpus.$split.en and .de, and run again"
      cp "$file" "$data/$corpus.$split.$language"
    done
  done
}
