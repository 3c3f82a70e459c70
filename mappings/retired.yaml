define: {}
variants: {}
