{
  "targets": [
    {
      "target_name": "checksum",
      "sources": ["checksum.cc"],
      "include_dirs": ["<!(node -p \"require('stanchion/include')\")"]
    }
  ]
}
