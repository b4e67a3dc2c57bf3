picture_sources = files('picture.c', 'png.c', 'tiff-page.c', 'tiff.c')
sources += picture_sources
file_dependencies = [dependency('libpng', version: '>= 1.6'), dependency('libtiff-4', version: '>= 4.5')]
